"""Short lists of English words."""

import regex

from unswap.core.text import plain  # noqa: F401
from unswap.language.english.language import DATA, ENGLISH  # noqa: F401

STOP_WORDS = ENGLISH.stop_words
NEGATIONS = ENGLISH.negations
is_negation = ENGLISH.is_negation
is_number = ENGLISH.is_number

ADDRESS = regex.compile(r"://|www\.|@\w|\w\.(?:com|org|net|edu|gov|io|co|info|biz|ly|me|uk)\b", regex.IGNORECASE)


def in_addresses(text: str, sign: regex.Pattern = ADDRESS) -> bytearray:
    """For each character, whether it is part of a URL, a mail address or a mention."""
    inside = bytearray(len(text))
    for chunk in regex.finditer(r"\S+", text) if sign.search(text) else ():
        if sign.search(chunk[0]):
            inside[chunk.start() : chunk.end()] = b"\1" * len(chunk[0])
    return inside
