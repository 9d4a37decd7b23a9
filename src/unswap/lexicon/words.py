"""Short lists of English words."""

import json
from pathlib import Path

import regex

DATA = Path(__file__).with_name("data")

_lists = json.loads((DATA / "stopwords.json").read_text(encoding="utf-8"))
NLTK_STOP_WORDS = frozenset(_lists["nltk"])
TEXTFOOLER_STOP_WORDS = frozenset(_lists["textfooler"])
STOP_WORDS = NLTK_STOP_WORDS | TEXTFOOLER_STOP_WORDS

_NEGATIONS = """no not never none nobody nothing nowhere neither nor cannot without hardly barely scarcely rarely seldom
non lack lacks lacked lacking dont doesnt didnt isnt wasnt arent werent cant couldnt wont wouldnt shouldnt aint"""
_NUMBERS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion
trillion dozen half twice first second third fourth fifth sixth seventh eighth ninth tenth"""
NEGATIONS, NUMBERS = frozenset(_NEGATIONS.split()), frozenset(_NUMBERS.split())

ADDRESS = regex.compile(r"://|www\.|@\w|\w\.(?:com|org|net|edu|gov|io|co|info|biz|ly|me|uk)\b", regex.IGNORECASE)


def in_addresses(text: str, sign: regex.Pattern = ADDRESS) -> bytearray:
    """For each character, whether it is part of a URL, a mail address or a mention."""
    inside = bytearray(len(text))
    for chunk in regex.finditer(r"\S+", text) if sign.search(text) else ():
        if sign.search(chunk[0]):
            inside[chunk.start() : chunk.end()] = b"\1" * len(chunk[0])
    return inside


def plain(word: str) -> str:
    """The form in which words are looked up."""
    return word.lower().replace("\u2019", "'")


def is_negation(word: str) -> bool:
    return plain(word) in NEGATIONS or plain(word).endswith("n't")


def is_number(word: str) -> bool:
    return any(map(str.isdigit, word)) or not NUMBERS.isdisjoint(plain(word).split("-"))
