"""Read letters that are set apart by spaces, dots or other signs, from one word up to a whole text."""

import re
from collections import Counter
from math import inf
from typing import NamedTuple

from unswap.core.text import plain
from unswap.repairs.decoding import evidence, signs
from unswap.repairs.decoding.decoded import Finding
from unswap.repairs.decoding.segment import ANY_LETTER, cut_like, is_piece, segment
from unswap.repairs.decoding.word_list import UNKNOWN, WordList

SHORT = 6  # letters. Fewer must spell a word of the thesaurus, as many initials spell something.
SHORTEST_WORD = 3
SHORTEST_UNKNOWN = 7  # letters that are joined although they spell no known word
LEAST_VOWELS = 0.25  # their share of those
LEAST_IN_WORDS = 0.4  # the share of a long run that its longer words must make up
SHORTEST_LIST = 5  # letters with commas between
CUT = 2.0  # the cost of a space where the writer left no wider gap
_ALONE = r"(?:[^\W_]|[@$])(?![^\W_])"
_GAP = r"(?:[^\w@$]|_){1,12}+"
_RUN = re.compile(rf"(?<![^\W_])(?<![^\W_]['\u2019]){_ALONE}(?:{_GAP}{_ALONE}){{2,}}+")
_GAPS = re.compile(f"({_GAP})")
_WORD = re.compile(r"(?:[^\W_]|[@$])+(?:['\u2019][^\W_]+)*")
_APOSTROPHES = "'\u2019"
_BEFORE_A_SPACE = ".,;:!?)"


class _Read(NamedTuple):
    text: str
    score: float


def in_spelt_out_letters(text: str, words: WordList) -> list[Finding]:
    findings = []
    for run in _RUN.finditer(text):
        pieces = _GAPS.split(run[0])
        letters = "".join(pieces[::2])
        if sum(map(str.isalpha, letters)) < max(len(letters) / 2, 2):
            continue
        gaps = pieces[1::2]
        usual = Counter(gaps).most_common(1)[0][0]
        if _are_initials(letters, usual, text[run.end() : run.end() + 1], words):
            continue
        # Gaps of uneven width may mark the words, or be there to mislead.
        ways = [gaps, [usual if gap.isspace() else gap for gap in gaps]]
        read = max((_read(letters, own, usual, words) for own in ways), key=lambda way: way.score)
        if _is_language(read, len(letters), words):
            findings.append(Finding(*run.span(), read.text, evidence.DELIBERATE))
        elif set(gaps) == {usual} and _could_be_a_word(letters, words):
            findings.append(Finding(*run.span(), letters, evidence.PLAYFUL))
    return findings


def _are_initials(letters: str, usual_gap: str, following: str, words: WordList) -> bool:
    """Or else a list, such as "a, c, e", or the alphabet."""
    if letters.lower() in words.language.alphabet or ("," in usual_gap and len(letters) < SHORTEST_LIST):
        return True
    return letters.isupper() and usual_gap.strip() == following == "." and len(letters) == SHORTEST_WORD


def _read(letters: str, gaps: list[str], usual: str, words: WordList) -> _Read:
    closed = letters[0] + "".join(_closed(gap, usual) + letter for gap, letter in zip(gaps, letters[1:]))
    scores = []

    def cut(word: re.Match[str]) -> str:
        read = _as_words(word[0], words)
        scores.append(read.score)
        return read.text

    return _Read(_WORD.sub(cut, closed), sum(scores))


def _closed(gap: str, usual: str) -> str:
    """What is left of a gap, if `usual` is the one between the letters of a word."""
    if gap == usual:
        return ""
    if gap.isspace():
        return " "
    if len(gap) == 1 and not usual.isspace():  # the signs between letters may vary
        return gap if gap in _APOSTROPHES else ""
    if not (gap.startswith(usual) and gap.endswith(usual)):
        return gap.removeprefix(usual) if gap.removeprefix(usual).isspace() else gap
    marks = gap[len(usual) : -len(usual)].replace(usual, "").strip()
    before = " " if gap.startswith(usual * 2) else ""
    after = " " if gap.endswith(usual * 2) or marks[-1:] in _BEFORE_A_SPACE else ""
    return before + marks + after


def _as_words(joined: str, words: WordList) -> _Read:
    """As one word, or cut into several. Signs in it are left for the last step to read."""
    letters = plain(joined)
    if len(letters) != len(joined):  # a few capitals become two small letters
        return _Read(joined, -inf)
    if letters.isdigit():
        return _Read(joined, -ANY_LETTER * len(letters))
    ways = [_Read(joined, words.score(letters))]
    if is_piece(letters[0], words) and letters[1:] in words.usage:  # an "a" before a rare word
        ways.append(_Read(f"{joined[0]} {joined[1:]}", words.score(letters[0]) + words.score(letters[1:])))
    for spelling in dict.fromkeys([letters, _without_signs(letters, words)]):
        pieces, score = segment(spelling, words, with_strays=True)
        ways.append(_Read(cut_like(joined, pieces), score - CUT * (len(pieces) - 1)))
    return max(ways, key=lambda way: way.score)


def _without_signs(letters: str, words: WordList) -> str:
    """Each sign as the one letter that it looks most like."""
    table = {}
    for sign in set(letters) - words.letters:
        alike = [own.letters for own in signs.spellings(sign, words.letters) if own.letters != UNKNOWN]
        if alike and len(alike[0]) == 1:
            table[ord(sign)] = alike[0]
    return letters.translate(table)


def _is_language(read: _Read, count: int, words: WordList) -> bool:
    """`count` is the number of letters."""
    found = [word if word.isdigit() else _without_signs(word, words) for word in _WORD.findall(plain(read.text))]
    long_words = [word for word in found if len(word) >= SHORTEST_WORD and not word.isdigit()]
    if count >= SHORT:
        is_mostly_words = sum(len(word) for word in long_words if word in words.usage) >= LEAST_IN_WORDS * count
        return is_mostly_words and read.score + CUT * len(found) > -ANY_LETTER * count
    others_are_words = all(is_piece(word, words) for word in found if word not in long_words)
    return len(long_words) == 1 and others_are_words and _is_real(long_words[0], words)


def _could_be_a_word(letters: str, words: WordList) -> bool:
    """Such as a name, or a word with a typo."""
    vowels = [letter for letter in letters.lower() if letter in words.vowels]
    return len(letters) >= SHORTEST_UNKNOWN and letters.isalpha() and len(vowels) >= LEAST_VOWELS * len(letters)


def _is_real(word: str, words: WordList) -> bool:
    if len(word) > SHORTEST_WORD and (word in words.common or word in words.language.thesaurus):
        return True
    return word in words.common and words.language.thesaurus.is_common(word)
