"""Spell out a word that has digits, symbols or another alphabet's letters in place of its own."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from unswap.language.disguises import look_alikes, unaccented
from unswap.repairs.decoding.word_list import UNKNOWN

ANY_SIGN = 4.0  # the cost of writing a word with signs at all. The rest are for each sign.
ALIKE = 1.0  # for the letter that it most looks like
LESS_ALIKE = 2.5
STAR = 2.0  # for any letter
ACCENT = 2.0
SEPARATOR = 3.5  # between two letters, for none
UNLIKE = 6.0  # for any letter
STRAY_DIGIT = 7.5  # for none
_BEAM = 12  # spellings
ACCENTED = re.compile(r"[\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u017f\u0218-\u021b\u1e00-\u1eff]")  # in everyday use

# Unicode has no table of what people draw with ASCII.
_DRAWN = {
    "0": "o", "1": "ily", "2": "z", "3": "e", "4": "a", "5": "s", "6": "gb", "7": "tl", "8": "b", "9": "g",
    "@": "ao", "$": "s", "!": "il", "|": "li", "+": "t", "(": "c", "<": "c", "#": "h",
    "\u20ac": "e", "\u00a3": "le", "\u00a5": "y", "\u00a2": "c", "\u00a7": "s", "\u00a9": "c", "\u00ae": "r",
    "\u00a1": "i", "\u00df": "bs", "|\\/|": "m", "/\\/\\": "m", "\\/\\/": "w", "|\\|": "n", "|-|": "h", "|_|": "u",
    "/\\": "a", "\\/": "v", "()": "o", "[]": "o", "|<": "k", "|)": "d", "><": "x",
}  # fmt: skip
_UNIT = re.compile("|".join([*(re.escape(sign) for sign in _DRAWN if len(sign) > 1), "[A-Za-z]+", "."]), re.DOTALL)


class Spelling(NamedTuple):
    cost: float
    letters: str  # small ones, and UNKNOWN


def spellings(word: str, letters: frozenset[str]) -> list[Spelling]:
    """The likeliest ways to write `word` in `letters` alone, cheapest first."""
    units = _UNIT.findall(word)
    found = [(ANY_SIGN, "")]
    for place, unit in enumerate(units):
        options = _options(unit, letters, is_inside=0 < place < len(units) - 1)
        found = sorted([(cost + more, start + end) for cost, start in found for more, end in options])[:_BEAM]
    return [Spelling(*spelling) for spelling in found]


def is_sign(character: str) -> bool:
    """Whether it can be a word's first or last letter, which punctuation is not taken for."""
    if character.isascii():
        return character.isalnum() or character in "$@"
    return character.isalnum() or character in _DRAWN or len("".join(look_alikes(character)[:1])) == 1


def alikes(unit: str) -> Sequence[str]:
    """The letters that a sign, or a few together, pass for. The likeliest comes first."""
    return _DRAWN.get(unit) or (() if unit.isascii() else look_alikes(unit))


def _options(unit: str, letters: frozenset[str], is_inside: bool) -> list[tuple[float, str]]:
    if letters.issuperset(unit.lower()):
        return [(0, unit.lower())]
    if unit in "'\u2019":
        return [(0, "'"), (SEPARATOR, "")]
    first_cost = ALIKE if unaccented(unit) == unit else ACCENT
    options = [(LESS_ALIKE if place else first_cost, letter) for place, letter in enumerate(alikes(unit))]
    if len(unit) > 1 or ACCENTED.match(unit):
        return options
    if unit == "*":
        options.append((STAR, UNKNOWN))
    elif is_inside or unit.isdigit() or (unit.isalpha() and unicodedata.east_asian_width(unit) != "W"):
        options.append((UNLIKE, UNKNOWN))
    if is_inside:
        options.append((STRAY_DIGIT if unit.isalnum() else SEPARATOR, ""))
    return options
