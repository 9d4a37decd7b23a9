"""Take the font off a text in styled letters, and the marks off one that is struck through or heaped with them."""

import re
from functools import lru_cache

import regex
from langcodes import tag_is_valid

from unswap.language.disguises import without_font
from unswap.repairs.decoding import evidence
from unswap.repairs.decoding.decoded import Finding
from unswap.repairs.decoding.word_list import WordList

_STYLED = "\0"  # stands for a styled letter while the text is searched
_GAP = r"[\s\p{Default_Ignorable_Code_Point}]{0,4}+"
_EAST_ASIAN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
_FULL_WIDTH = r"[\uff01-\uff5e]"
_IN_EAST_ASIAN = regex.compile(rf"{_EAST_ASIAN}{_FULL_WIDTH}++|(?<!{_FULL_WIDTH}){_FULL_WIDTH}++(?={_EAST_ASIAN})")
_IN_A_FONT = regex.compile(rf"\x00(?:{_GAP}\x00){{2}}")  # mathematics has single styled letters
_FLAG_LETTERS = regex.compile(r"\p{Regional_Indicator}+")
_LEAST_FLAG_LETTERS = 3
_MARK = r"(?:(?!\p{Variation_Selector})\p{M})"
_HEAPED = regex.compile(rf"[A-Za-z]{_MARK}{{3}}|(?:[A-Za-z]{_MARK}{{1,2}}+){{4}}|(?:[A-Za-z][\u0332-\u0338]){{2}}")
_MARKS_ON_ASCII = regex.compile(rf"(?<=[ -~]){_MARK}+")
_EMOJI_OR_CHARACTER = regex.compile(r"(?<![\w\p{Alphabetic}]\ufe0f?)\p{Emoji}\ufe0f(?![\w\p{Alphabetic}])|[^ -~]")
_CHUNK = re.compile(r"[^ \t\r\n]+")


def in_fonts(text: str, _: WordList) -> list[Finding]:
    """A styled letter or two in a plain word are left to be read as look-alikes."""
    has_flag_font = _count_flag_letters(text) >= _LEAST_FLAG_LETTERS
    searched = text if has_flag_font else _FLAG_LETTERS.sub(".", text)
    searched = _IN_EAST_ASIAN.sub(".", searched)  # where full-width letters are the usual ones
    searched = searched.replace(_STYLED, ".").translate({ord(own): _STYLED for own in set(searched) if _is_styled(own)})
    has_font = bool(_IN_A_FONT.search(searched))
    has_marks = bool(_HEAPED.search(text))
    if not has_font and not has_marks:
        return []
    findings = []
    for chunk in _CHUNK.finditer(text):
        new = _unstyled(chunk[0], has_flag_font) if has_font else chunk[0]
        if has_marks:
            new = _MARKS_ON_ASCII.sub("", f" {new}")[1:]
        if new != chunk[0]:
            findings.append(Finding(*chunk.span(), new, evidence.DELIBERATE))
    return findings


def _unstyled(chunk: str, has_flag_font: bool) -> str:
    def plain_form(found: regex.Match) -> str:
        is_emoji = len(found[0]) > 1 or (not has_flag_font and _FLAG_LETTERS.match(found[0]))
        return found[0] if is_emoji else without_font(found[0])

    return _EMOJI_OR_CHARACTER.sub(plain_form, chunk)


def _is_styled(character: str) -> bool:
    return not character.isascii() and without_font(character).isascii() and without_font(character).isalpha()


def _count_flag_letters(text: str) -> int:
    """Of those that do not pair up as flags."""
    count = 0
    for run in _FLAG_LETTERS.findall(text):
        if not all(_is_flag(run[at : at + 2]) for at in range(0, len(run), 2)):
            count += len(run)
    return count


@lru_cache(1024)
def _is_flag(pair: str) -> bool:
    return len(pair) == 2 and tag_is_valid("und-" + "".join(map(without_font, pair)))
