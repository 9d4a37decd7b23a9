"""Find the odd words in a chunk, which is a run of characters between spaces."""

from typing import NamedTuple

import regex

from unswap.core.text import plain
from unswap.language.addresses import ADDRESS
from unswap.repairs.decoding.readings import Reading, readings
from unswap.repairs.decoding.signs import is_sign
from unswap.repairs.decoding.word_list import WordList

_LONGEST_ABBREVIATION = 3
_MAIL = regex.compile(r"@[\w-]*+\.\w")
_PATH = regex.compile(r"\w\.[a-z]{2,20}/|^[#/]\w|^[a-z]:\\|\w\w=\S|\\u00", regex.IGNORECASE)  # or a hashtag, or code
_COUNTRY = regex.compile(r"\w\.([a-z][a-z])\b", regex.IGNORECASE)
# An entity of HTML or an escape, with what is left of one, and then a word.
_PART = regex.compile(
    r"&?(?:quot|amp|nbsp|apos|lt|gt|#\d{1,6});|\\[nrt]"
    r"|(?<word>(?:[\p{Alphabetic}\p{N}\p{M}\p{Sc}@]|(?<=\w)(?:['\u2019!|+\u00d7]|\*{1,9}+)(?=\w))++)"
)
_ESCAPE = regex.compile(r"\\[nrt]|\w;")
_POSSESSIVE = regex.compile(r"^([^'\u2019]++)['\u2019]s$")
_EMOJI = regex.compile(r"\p{Extended_Pictographic}")
_MARK = regex.compile(r"(?!\p{Variation_Selector})\p{M}")


class OddWord(NamedTuple):
    start: int
    end: int
    readings: tuple[Reading, ...]


def odd_words(chunk: str, words: WordList) -> tuple[OddWord, ...]:
    """The chunk is read as one word with signs in it, or else part by part."""
    start, end = _without_punctuation(chunk)
    core = chunk[start:end]
    if core.isalpha() and chunk[start - 1 : start] not in ("\\", "#", "/"):
        return _odd(core, start, words)
    if not core or is_address(chunk):
        return ()
    if core[0] == "@":
        return _if_no_mention(core, start, words)
    parts = [part for part in _PART.finditer(chunk) if part["word"] and part.start() < end]
    in_parts = [odd for part in parts for odd in _odd(part[0][: end - part.start()], part.start(), words)]
    if _ESCAPE.search(chunk) or (len(parts) == 1 and parts[0].span() == (start, end)):
        return tuple(in_parts)
    is_compound = len(parts) == 2 and all(_is_word(part[0], "-" in core, words) for part in parts)
    whole = () if is_compound else _odd(core, start, words)
    if whole and whole[0].readings[0].log_odds > max([0, *(odd.readings[0].log_odds for odd in in_parts)]):
        return whole
    return () if _is_domain(chunk, words) else tuple(in_parts)


def is_address(chunk: str) -> bool:
    """A lone @ inside a word is left to be read as a letter."""
    return bool(ADDRESS.search(chunk.replace("@", "")) or _MAIL.search(chunk) or _PATH.search(chunk))


def _is_domain(chunk: str, words: WordList) -> bool:
    """Whether it may end in a country's two letters. Those that are a word, as in "awful.it", are taken for that."""
    return any(not words.language.is_stop_word(ending) for ending in _COUNTRY.findall(chunk))


def _odd(word: str, start: int, words: WordList) -> tuple[OddWord, ...]:
    found = readings(word, words)
    stem = _POSSESSIVE.sub(r"\1", word)
    if not found and stem != word and not (stem.isascii() and stem.isalpha()):  # a plain one is most often a name
        return _odd(stem, start, words)
    return (OddWord(start, start + len(word), found),) if found else ()


def _if_no_mention(core: str, start: int, words: WordList) -> tuple[OddWord, ...]:
    """The @ is read as a letter only if that alone makes a word."""
    found = tuple(reading for reading in readings(core, words) if len(reading.text) == len(core))
    return (OddWord(start, start + len(core), found),) if found else ()


def _is_word(part: str, is_hyphenated: bool, words: WordList) -> bool:
    """Nearly any short string is an abbreviation, which counts only beside a hyphen, as in "co-operate"."""
    is_short = len(part) <= _LONGEST_ABBREVIATION and not words.language.is_stop_word(part)
    return plain(part).removesuffix("'s") in words.common and (is_hyphenated or not is_short)


def _without_punctuation(chunk: str) -> tuple[int, int]:
    start = 0
    end = len(chunk)
    while start < end and not is_sign(chunk[start]):
        start += 1
    while start < end and not _can_end_a_word(chunk[end - 1]):
        end -= 1
    return start, end


def _can_end_a_word(character: str) -> bool:
    """Unicode counts a few emoji as letters."""
    if character.isascii():
        return is_sign(character)
    return bool(_MARK.match(character)) or (is_sign(character) and not _EMOJI.match(character))
