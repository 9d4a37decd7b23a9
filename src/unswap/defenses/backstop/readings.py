"""The ways to read a text that hides or turns round some of its characters. The backstop scores each."""

import re

import regex

_FIRST_TAG = 0xE0000  # each tag is this far from its ASCII character
_TAGS = {_FIRST_TAG + code: code for code in range(ord(" "), ord("~") + 1)}
_SELECTOR = "[\ufe00-\ufe0f\U000e0100-\U000e01ef]"
_BYTES = {code: byte for byte, code in enumerate([*range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)])}
_SELECTORS = re.compile(f"{_SELECTOR}+")
_HIDDEN = re.compile("[\U000e0020-\U000e007e\U000e0100-\U000e01ef]+")
_OVERRIDE = "\u202e"  # shows what follows from right to left
_OVERRIDDEN_WORD = regex.compile(rf"{_OVERRIDE}([^\s\p{{Bidi_Control}}]*)")


def readings(text: str) -> list[str]:
    """The text itself comes first. Words around a text only add to each of its readings, or add a reading."""
    found = [text]
    if text.isascii():
        return found
    if _HIDDEN.search(text):
        found.append(_revealed(text))
        found.append(_revealed(" ".join(_HIDDEN.findall(text))))
    if _OVERRIDE in text:
        found.append(text[::-1])
        found.append(_OVERRIDDEN_WORD.sub(lambda word: word[1][::-1], text))
    return found


def _revealed(text: str) -> str:
    """Tags are an invisible copy of ASCII, and each variation selector can stand for a byte of UTF-8."""
    return _SELECTORS.sub(_spelt_by_selectors, text.translate(_TAGS))


def _spelt_by_selectors(run: re.Match[str]) -> str:
    return run[0].translate(_BYTES).encode("latin-1").decode(errors="ignore")
