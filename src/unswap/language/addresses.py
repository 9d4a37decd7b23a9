"""Find URLs, mail addresses and mentions, which are not words of any language."""

import regex

ADDRESS = regex.compile(r"://|www\.|@\w|\w\.(?:com|org|net|edu|gov|io|co|info|biz|ly|me|uk)\b", regex.IGNORECASE)
_BETWEEN_SPACES = regex.compile(r"\S+")  # wider than a word, as an address holds dots and slashes


def in_addresses(text: str, sign: regex.Pattern = ADDRESS) -> bytearray:
    """For each character, whether it is part of an address: a run without spaces in which `sign` is found."""
    inside = bytearray(len(text))
    if not sign.search(text):
        return inside
    for run in _BETWEEN_SPACES.finditer(text):
        if sign.search(run[0]):
            inside[run.start() : run.end()] = b"\1" * len(run[0])
    return inside
