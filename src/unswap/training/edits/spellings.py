"""Typos and disguises to train on. None comes from the attacks' tables, so an audit also tries what was never seen."""

from functools import cache
from random import Random

from confusable_homoglyphs.confusables import confusables_data

from unswap.language.typos import delete, insert, slips

SLIP_DRAWS = 2  # each gives four typos
MOST_DISGUISED_WORDS = 32  # of one text, since a disguised word takes many tokens

_DIGITS = str.maketrans("oizeastbg", "012345789")
_FULL_WIDTH = {code: code - ord("!") + ord("\N{FULLWIDTH EXCLAMATION MARK}") for code in range(ord("!"), ord("~") + 1)}
_ACCENTS = "\N{COMBINING ACUTE ACCENT}\N{COMBINING DIAERESIS}\N{COMBINING CIRCUMFLEX ACCENT}"
_SEPARATORS = " .-*"
_CHANGED_SHARE = 0.5  # of a word's letters, by the disguises that change only some


def misspellings(word: str, rng: Random, alphabet: str) -> list[str]:
    """The candidates of a character search: slips of the hand, and each disguise once."""
    found = [slip for _ in range(SLIP_DRAWS) for slip in slips(word, rng, alphabet)]
    return found + [disguise(word, rng) for disguise in DISGUISES]


def disguised(text: str, rng: Random) -> str:
    """With one disguise on a run of its words, or with the spaces between those left out."""
    words = text.split()
    start = rng.randint(0, max(len(words) - MOST_DISGUISED_WORDS, 0))
    run = slice(start, start + MOST_DISGUISED_WORDS)
    disguise = rng.choice([*DISGUISES, None])
    if disguise is None:
        words[run] = ["".join(words[run])]
    else:
        words[run] = [disguise(word, rng) for word in words[run]]
    return " ".join(words)


def _with_digits(word: str, rng: Random) -> str:
    return "".join(letter.translate(_DIGITS) if rng.random() < _CHANGED_SHARE else letter for letter in word)


def _with_confusables(word: str, rng: Random) -> str:
    return "".join(rng.choice(_confusables(letter)) if rng.random() < _CHANGED_SHARE else letter for letter in word)


def _with_accent(word: str, rng: Random) -> str:
    return insert(word, rng.randint(1, len(word)), rng.choice(_ACCENTS))


def _in_full_width(word: str, rng: Random) -> str:
    return word.translate(_FULL_WIDTH)


def _spelt_out(word: str, rng: Random) -> str:
    return rng.choice(_SEPARATORS).join(word)


def _split(word: str, rng: Random) -> str:
    return insert(word, rng.randint(1, max(len(word) - 1, 1)), rng.choice(_SEPARATORS))


def _stretched(word: str, rng: Random) -> str:
    at = rng.randrange(len(word))
    return insert(word, at, word[at] * rng.randint(1, 3))


def _starred(word: str, rng: Random) -> str:
    at = rng.randrange(len(word))
    return insert(delete(word, at), at, "*")


@cache
def _confusables(letter: str) -> list[str]:
    """From Unicode's list. A letter that has none stands for itself."""
    return [alike["c"] for alike in confusables_data.get(letter, ())] or [letter]


DISGUISES = (_with_digits, _with_confusables, _with_accent, _in_full_width, _spelt_out, _split, _stretched, _starred)
