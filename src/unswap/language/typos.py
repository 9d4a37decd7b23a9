"""Character edits of one word."""

from random import Random
from string import ascii_letters

from unswap.language.look_alikes import HOMOGLYPHS

INVISIBLES = "\u200b\u200c\u200d\u2060\u00ad"  # zero-width space, non-joiner and joiner, word joiner, soft hyphen


def delete(word: str, at: int) -> str:
    return word[:at] + word[at + 1 :]


def insert(word: str, at: int, character: str) -> str:
    return word[:at] + character + word[at:]


def transpose(word: str, at: int) -> str:
    return word[:at] + word[at + 1] + word[at] + word[at + 2 :]


def homoglyphs(word: str) -> list[str]:
    """Every way to swap one of the first 30 characters for its look-alike."""
    return [insert(delete(word, at), at, HOMOGLYPHS[c]) for at, c in enumerate(word[:30]) if c in HOMOGLYPHS]


def invisible(word: str, rng: Random) -> list[str]:
    return [insert(word, rng.randrange(1, len(word)), rng.choice(INVISIBLES))] if len(word) > 1 else []


def slips(word: str, rng: Random, alphabet: str = ascii_letters) -> list[str]:
    """DeepWordBug's four edits, each at a random place."""
    if len(word) < 2:
        return []
    at = rng.randrange(len(word))
    return [
        transpose(word, rng.randrange(len(word) - 1)),
        insert(delete(word, at), at, rng.choice(alphabet)),
        delete(word, rng.randrange(len(word))),
        insert(word, rng.randrange(len(word)), rng.choice(alphabet)),
    ]


def bugs(word: str, rng: Random) -> list[str]:
    """TextBugger's three random edits, which spare the first and last letters."""
    if len(word) < 3:
        return []
    edits = [insert(word, rng.randrange(1, len(word) - 1), " "), delete(word, rng.randrange(1, len(word) - 1))]
    return edits + ([transpose(word, rng.randrange(1, len(word) - 2))] if len(word) > 3 else [])
