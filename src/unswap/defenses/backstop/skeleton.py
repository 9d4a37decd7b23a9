"""Reduce texts to their skeletons: bare letters, without case, fonts, leetspeak, spaces or repeats.

Each character is folded without a look at its neighbours. So a text's skeleton is part of that of any text around it.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase, digits
from typing import Self

import numpy as np
import regex

from unswap.language.disguises import look_alikes, without_font

# In a text's shape, which keeps what a skeleton loses of numbers, each character is one of these.
DIGIT = "0"
LETTER = "a"
CURRENCY = "$"
STRANGE = "?"  # a letter that folds to no Latin one, and that no language uses every day

_CODE_POINTS = 0x110000
_END = "\0\0"  # of each text in a batch; a pattern's one wildcard cannot bridge two
_DRAWN = dict(zip("0123456789@$!|+(#\u20ac\u00a2\u00a5", "oizeasgtbgasiitchecy", strict=True))
_CURRENCIES = "$\u00a3\u20ac\u00a5"
_UNSEEN = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_ANY_CURRENCY = regex.compile(r"\p{Currency_Symbol}")
_LETTER = regex.compile(r"\p{L}")
_EVERYDAY_SCRIPTS = """Latin Greek Cyrillic Armenian Georgian Hebrew Arabic Thaana Ethiopic Devanagari Bengali Gurmukhi
Gujarati Oriya Tamil Telugu Kannada Malayalam Sinhala Thai Lao Tibetan Myanmar Khmer Hangul Hiragana Katakana"""
_EVERYDAY_SCRIPT = regex.compile("|".join(rf"\p{{Script_Extensions={name}}}" for name in _EVERYDAY_SCRIPTS.split()))
# The national standards of China, Taiwan and Japan list the characters of everyday use first, in these ranges.
_EVERYDAY_HAN = {
    "gb2312": (b"\xb0\xa1", b"\xd7\xf9"),
    "big5": (b"\xa4\x40", b"\xc6\x7e"),
    "euc_jp": (b"\xb0\xa1", b"\xcf\xd3"),
}


@dataclass(frozen=True)
class Skeletons:
    """Those of a batch of texts, end to end, as code points."""

    letters: np.ndarray
    starts: np.ndarray  # of each text, in `letters`
    shapes: np.ndarray
    shape_places: np.ndarray  # for each of `shapes`, its place in `letters`

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        folded = [text.translate(_FOLDS) + _END for text in texts]
        characters = code_points("".join(folded))
        letters = _LETTERS.take(characters)
        is_new = np.ones(len(letters), bool)
        is_new[1:] = (letters[1:] != letters[:-1]) | (letters[1:] == 0)
        places = np.cumsum(is_new) - 1
        firsts = np.cumsum([0, *map(len, folded)])[:-1]
        return cls(letters[is_new], places[firsts], _SHAPES.take(characters), places)


def skeleton(text: str) -> str:
    return "".join(map(chr, Skeletons.of([text]).letters)).removesuffix(_END)


def spelling(text: str) -> str:
    """Its skeleton, with repeated letters still in it."""
    return text.translate(_FOLDS).translate(_DRAWN_BY_CODE)


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


class _Folds(dict[int, str | None]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str | None:
        self[code] = _folded(chr(code)) or None
        return self[code]


def _folded(character: str) -> str:
    """Empty for what is dropped: spaces, punctuation, marks, emoji and invisible characters."""
    plain = without_font(character).lower()
    if plain in ascii_lowercase + digits or plain in _DRAWN or plain in _CURRENCIES:
        return plain
    if plain.isascii() or _UNSEEN.match(character):
        return ""
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    alikes = look_alikes(character)
    if alikes:
        return alikes[0]
    if _LETTER.match(character):
        return plain[0] if _is_everyday(character) else STRANGE
    return STRANGE if _ANY_CURRENCY.match(character) else ""


def _is_everyday(letter: str) -> bool:
    is_common_han = any(first <= letter.encode(name, "ignore") <= last for name, (first, last) in _EVERYDAY_HAN.items())
    return is_common_han or bool(_EVERYDAY_SCRIPT.match(letter))


def _letter_table() -> np.ndarray:
    table = np.arange(_CODE_POINTS, dtype=np.uint32)
    table[code_points("".join(_DRAWN))] = code_points("".join(_DRAWN.values()))
    return table


def _shape_table() -> np.ndarray:
    table = np.full(_CODE_POINTS, ord(LETTER), np.uint8)
    table[code_points(digits)] = ord(DIGIT)
    table[code_points(_CURRENCIES)] = ord(CURRENCY)
    table[ord(STRANGE)] = ord(STRANGE)
    table[0] = 0
    return table


_FOLDS = _Folds()
_DRAWN_BY_CODE = str.maketrans(_DRAWN)
_LETTERS = _letter_table()
_SHAPES = _shape_table()
