"""Put spaces back between words that have emoji, dots or other signs between them."""

import re

import regex

from unswap.repairs.decoding import evidence
from unswap.repairs.decoding.chunks import is_address
from unswap.repairs.decoding.decoded import Finding
from unswap.repairs.decoding.word_list import PUNCTUATION, WordList

LEAST_WORDS = 4  # in a chain of signs. A name in a program seldom has as many, with a stop word among them.
LEAST_HYPHENATED = 6  # "state-of-the-art" has four
LEAST_EMOJI_GAPS = 3  # in a row, or one fewer if they are all the same
_MOSTLY = 0.7  # the share of a chain's parts that must be ordinary words
_CHAIN = re.compile(r"(?<!\S)[\"'(]?[^\W_]++(?:'\w++)?([.,_+|~*=-])[^\W_]\S*")
_EMOJI = r"(?:[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\u2800][\ufe0f\u200d]*+)"
_EMOJI_GAP = rf" ?(?:{_EMOJI} ?)++"
_WORD = r"[\p{L}\p{N}@$][\p{L}\p{N}\p{P}@$]*+"
_BETWEEN_WORDS = regex.compile(rf"(?<=[\p{{L}}\p{{N}}\p{{P}}]){_EMOJI_GAP}(?=[\p{{L}}\p{{N}}@$])")
_ONE_WORD = regex.compile(_WORD)


def in_signs_between_words(text: str, words: WordList) -> list[Finding]:
    findings = []
    for chain in _CHAIN.finditer(text):
        sign = chain[1]
        core = chain[0].rstrip(PUNCTUATION)
        parts = core.split(sign)
        if not _are_words(parts, words) or is_address(core):
            continue
        end = chain.start() + len(core)
        if _is_sentence(parts, sign, words):
            findings.append(Finding(chain.start(), end, " ".join(parts), evidence.PLAYFUL))
        elif sign == "." and _is_dressed_as_domain(parts, words):
            findings.append(Finding(chain.start(), end, ". ".join(parts), evidence.SLIP))
    return findings


def in_emoji_between_words(text: str, words: WordList) -> list[Finding]:
    """An emoji here and there is part of what the writer says, and stays."""
    rows: list[list[regex.Match]] = []
    for gap in _BETWEEN_WORDS.finditer(text):
        if not rows or not _ONE_WORD.fullmatch(text, rows[-1][-1].end(), gap.start()):
            rows.append([])
        rows[-1].append(gap)
    findings = []
    for row in rows:
        is_one_emoji = len({gap[0] for gap in row}) == 1
        if len(row) >= (LEAST_EMOJI_GAPS - 1 if is_one_emoji else LEAST_EMOJI_GAPS):
            findings += [Finding(gap.start(), gap.end(), " ", evidence.PLAYFUL) for gap in row]
    return findings


def _are_words(parts: list[str], words: WordList) -> bool:
    """Nearly all of them, that is. Initials are not."""
    known = [part for part in parts if part.lower().lstrip(PUNCTUATION) in words.ordinary]
    has_long_word = any(len(part) > 2 for part in known)
    return all(parts) and has_long_word and len(known) > _MOSTLY * len(parts)


def _is_sentence(parts: list[str], sign: str, words: WordList) -> bool:
    if len(parts) < (LEAST_HYPHENATED if sign == "-" else LEAST_WORDS):
        return False
    return any(len(part) > 1 and words.language.is_stop_word(part) for part in parts)


def _is_dressed_as_domain(parts: list[str], words: WordList) -> bool:
    """As "awful.it" is. A real one is most often a name."""
    language = words.language
    if len(parts) != 2 or len(parts[1]) != 2 or len(parts[0]) <= 2 or not parts[1].islower():
        return False
    return language.is_stop_word(parts[1]) and not language.thesaurus.may_be_name(parts[0])
