"""What an attacker may write for a letter. No repair reads these tables, and they are wider than any that one folds."""

import unicodedata
from collections import defaultdict
from functools import cache
from string import ascii_letters, ascii_lowercase

# Digits and signs, which a reader decodes from the rest of the word.
SIGNS = {
    "a": "4@",
    "b": "86",
    "c": "(\u00a2",
    "e": "3\u20ac",
    "g": "96",
    "h": "#",
    "i": "1!|",
    "l": "1|",
    "o": "0",
    "s": "5$",
    "t": "7+",
    "y": "\u00a5",
    "z": "2",
}

# Look-alikes for lower-case letters, digits and two marks: TextBugger's set, as TextAttack has it.
HOMOGLYPHS = dict(
    zip(
        "-'0123456789abcdefghijklmnopqrstuvwxyz",
        "\u02d7`Ol\u14bf\u01b7\u13ce\u01bc\u0431\U0001d7d5\u0222\u09ed\u0251\u042c\u03f2\u0501\u0435\U0001d68f\u0261"
        "\u0570\u0456\u03f3\U0001d48c\u217c\uff4d\u0578\u043e\u0440\u051b\u2c85\u0455\U0001d69d\u057d\u0475\u051d"
        "\u00d7\u0443\u1d22",
    )
)

# Greek and Cyrillic letters that people use as Latin ones, though Unicode does not list them all as confusable.
_BORROWED = {
    "a": "\u03b1\u0430",
    "b": "\u0432\u03b2\u044a",
    "c": "\u0441\u03c2",
    "d": "\u2202",
    "e": "\u03b5\u0454",
    "h": "\u043d\u045b",
    "i": "\u03b9\u0131",
    "k": "\u043a\u03ba",
    "m": "\u043c",
    "n": "\u03b7\u043f\u0438",
    "o": "\u03bf\u03c3",
    "p": "\u03c1",
    "r": "\u044f\u0433",
    "t": "\u0442\u03c4",
    "u": "\u03c5\u03bc",
    "v": "\u03bd",
    "w": "\u03c9\u0448",
    "x": "\u0445\u03c7",
    "y": "\u03b3",
}

_MATHEMATICAL = (
    "BOLD",
    "ITALIC",
    "BOLD ITALIC",
    "SCRIPT",
    "BOLD SCRIPT",
    "FRAKTUR",
    "BOLD FRAKTUR",
    "DOUBLE-STRUCK",
    "SANS-SERIF",
    "SANS-SERIF BOLD",
    "SANS-SERIF ITALIC",
    "SANS-SERIF BOLD ITALIC",
    "MONOSPACE",
)
# Each font is a pattern for the Unicode names of its letters.
BOLD = "MATHEMATICAL BOLD {case} {letter}"
SMALL_CAPITALS = "LATIN LETTER SMALL CAPITAL {letter}"
_FONTS = (
    *(f"MATHEMATICAL {style} {{case}} {{letter}}" for style in _MATHEMATICAL),
    "FULLWIDTH LATIN {case} LETTER {letter}",
    "CIRCLED LATIN {case} LETTER {letter}",
    "PARENTHESIZED LATIN {case} LETTER {letter}",
    "SQUARED LATIN CAPITAL LETTER {letter}",
    "NEGATIVE CIRCLED LATIN CAPITAL LETTER {letter}",
    "NEGATIVE SQUARED LATIN CAPITAL LETTER {letter}",
    SMALL_CAPITALS,
    "MODIFIER LETTER SMALL {letter}",
)
# A to Z, put together by shape from syllabaries, from currency signs and from East Asian scripts.
_BY_SHAPE = (
    "\u15e9\u15f7\u1455\u15ea\u15f4\u15b4\u01e4\u157c\u13c6\u148d\u13e6\u14aa\u15f0"
    "\u144e\u3007\u146d\u146b\u1587\u1515\u13a2\u144c\u142f\u15ef\u166d\u13a9\u1614",
    "\u20b3\u0e3f\u20b5\u0110\u0246\u20a3\u20b2\u2c67\u0142\u0248\u20ad\u2c60\u20a5"
    "\u20a6\u00d8\u20b1\u024a\u2c64\u20b4\u20ae\u0244\u1e7c\u20a9\u04fe\u024e\u2c6b",
    "\u5342\u4e43\u531a\u5200\u4e47\u5343\u53b6\u5344\u4e28\uff8c\u957f\u3125\u722a"
    "\u51e0\u3116\u5369\u3090\u5c3a\u4e02\u3112\u3129\u221a\u5c71\u4e42\u311a\u4e59",
)
_MARKS = ("ACUTE", "GRAVE", "CIRCUMFLEX", "DIAERESIS", "TILDE", "CARON", "DOT BELOW", "OGONEK", "STROKE", "HOOK", "BAR")


@cache
def fonts() -> list[dict[str, str]]:
    """For each Unicode font, its form of each letter that it has."""
    by_shape = [dict(zip(ascii_letters, 2 * alphabet, strict=True)) for alphabet in _BY_SHAPE]
    return [font_named(pattern) for pattern in _FONTS] + by_shape


@cache
def look_alikes() -> dict[str, str]:
    """For each lower-case letter, the accented and foreign letters that pass for it."""
    found = defaultdict(str, _BORROWED)
    marked = [font_named(f"LATIN SMALL LETTER {{letter}} WITH {mark}") for mark in _MARKS]
    for letter in ascii_lowercase:
        found[letter] += HOMOGLYPHS[letter] + "".join(table.get(letter, "") for table in marked)
    return dict(found)


def in_font(font: dict[str, str], word: str) -> str:
    return "".join(font.get(letter, letter) for letter in word)


def looks_like(written: str, letter: str) -> bool:
    """Whether a reader takes one character for the other at sight, in either case."""
    letter = letter.lower()
    return written.lower() == letter or written in _forms().get(letter, "")


@cache
def _forms() -> dict[str, str]:
    return {
        letter: alike + alike.upper() + "".join(font.get(letter, "") + font.get(letter.upper(), "") for font in fonts())
        for letter, alike in look_alikes().items()
    }


def font_named(pattern: str) -> dict[str, str]:
    found = {}
    for letter in ascii_letters:
        name = pattern.format(case="SMALL" if letter.islower() else "CAPITAL", letter=letter.upper())
        try:
            found[letter] = unicodedata.lookup(name)
        except KeyError:  # most fonts lack a few letters
            continue
    return found
