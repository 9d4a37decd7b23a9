"""What one odd word could be a disguise of, judged without its context."""

import unicodedata
from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby
from math import inf, log
from typing import NamedTuple

import regex

from unswap.core.text import match_case, plain
from unswap.language.disguises import without_font
from unswap.language.usage import UNSEEN
from unswap.repairs.decoding import signs, slips
from unswap.repairs.decoding.segment import cut_like, segment
from unswap.repairs.decoding.word_list import STRETCH, UNKNOWN, WordList

LEAST_ODDS = -4.0  # the log-odds below which no context can save a reading
MOST_READINGS = 5
LONGEST = 40  # characters. A longer string can only be glued words.

# Costs.
THRICE = 1.5  # of a letter that comes three times, as in "hmmm". More often is never a spelling.
FROM_ONE = 3.0  # of stretching a single letter, so that "toooo" is "too"
FROM_ANOTHER = 1.0  # of each further one
GLUED = 6.0
GLUED_TO_STOP_WORD = 1.5  # such pairs are far commoner than their words' shares say
EACH_CUT = 1.5
AS_A_COMPOUND = 1.2  # the most by which a coined compound is likelier than its words, glued
AS_AN_ABBREVIATION = 1.5  # of a slip in a word of three letters
BACKWARDS = 8.0
DRAWN = 8.0  # of two letters that pass for one
AS_A_NAME = 3.0  # of a slip in a name, since names have many spellings
TWO_CHARACTERS = 3.0  # of reading a sign in so short a string
FURTHER_ACCENT = 3.0  # of each after the first, in a word that is not listed
SIGN = 6.0  # of each number or symbol in what a writer does mean, such as a code
JOINT = 1.5  # of the same for a hyphen or other punctuation
CODE_LETTER = 4.3  # of each letter of a short run in a code

# A word is disguised for what it says. So past this score, being common makes it little likelier to be.
_VERY_COMMON = -9.5
_PAST_VERY_COMMON = 0.3
# The score of an unlisted word falls with its length. Only this part of the fall counts for its being misspelt.
_OF_ODD_SPELLING = 0.5
_SHORTEST_BACKWARDS = 5
_SHORTEST_GLUED = 4  # letters, in a glued word that is not very common
_LIKE_A_STOP_WORD = -7.5  # the score from which any word is glued as readily as one
_LONGEST_VARIED_NAME = 8  # letters. A longer one is seldom a slip from another.
_LONGEST_CODE_RUN = 2  # letters
_SEVERAL_WORDS = 13  # letters
_LEAST_SHOWN = 4  # letters, for a digit to stand for one that it does not look like
_RUN = regex.compile(r"(?<letters>[\p{L}\p{M}]+(?:'\p{L}+)?)|(?<sign>\p{N}+|[\p{Sc}@*])|[^\p{L}\p{M}\p{N}\p{Sc}@*]+")
_CUT_ONCE = regex.compile(r"\p{L}+(?![@!])\p{P}\p{L}+")
_MARK = regex.compile(r"\p{M}")
_DRAWN_WITH_LETTERS = {"rn": "m", "vv": "w", "ph": "f"}


class Kind(Enum):
    SLIP = auto()
    SPLIT = auto()
    GLUED = auto()
    STRETCHED = auto()
    ACCENTED = auto()
    STARRED = auto()
    SIGNS = auto()
    LOOK_ALIKE = auto()
    BACKWARDS = auto()


_LEAST_LETTERS = {Kind.SIGNS: 1, Kind.STARRED: 2, Kind.ACCENTED: 3}  # that a word must show


class Reading(NamedTuple):
    log_odds: float  # against the writer having meant the word as it stands
    text: str
    kind: Kind


class _Guess(NamedTuple):
    score: float
    letters: str
    kind: Kind


def readings(written: str, words: WordList) -> tuple[Reading, ...]:
    """Likeliest first. Most words have none."""
    word = plain(written)
    if word in words.ordinary or word in words.language.thesaurus:
        return ()
    if words.letters.issuperset(word.replace("'", "")):
        own = words.score(word)
        guesses = _of_letters(word, words, least=own + LEAST_ODDS)
    else:
        own = score_as_written(word, words)
        guesses = list(_of_signs(written, words, least=own + LEAST_ODDS))

    best: dict[str, _Guess] = {}
    for guess in sorted(guesses, key=lambda guess: (-guess.score, guess.letters)):
        if guess.score > own + LEAST_ODDS and guess.letters != word:
            best.setdefault(guess.letters, guess)
    found = [
        Reading(guess.score - own - _name_cost(guess, words), _in_case(guess.letters, written), guess.kind)
        for guess in list(best.values())[:MOST_READINGS]
    ]
    return tuple(sorted(found, key=lambda reading: -reading.log_odds))


def score_as_written(word: str, words: WordList) -> float:
    """Of a writer meaning this very string, in its plain form, as they may a code, a price or a compound."""
    score = 0.0
    for run in _RUN.finditer(word):
        if run["letters"]:
            score += _score_of_letters(run[0], words)
        else:
            score -= SIGN if run["sign"] else JOINT
    return max(score, words.usage.log_share(word)) if word in words.usage else score


def _score_of_letters(letters: str, words: WordList) -> float:
    score = words.score(letters)
    accents = signs.ACCENTED.findall(letters)
    if accents:  # it may be a word of any language
        return max(score, log(UNSEEN) - FURTHER_ACCENT * (len(accents) - 1))
    if len(letters) <= _LONGEST_CODE_RUN and letters.isascii():
        return max(score, -CODE_LETTER * len(letters))
    return score


def _of_letters(word: str, words: WordList, least: float) -> list[_Guess]:
    """`least` is the score that a guess needs. It only saves work."""
    if len(word) < slips.SHORTEST or "'" in word or len(set(word)) == 1:
        return []
    own = words.score(word)
    as_a_coinage = (1 - _OF_ODD_SPELLING) * max(log(UNSEEN) - own, 0)
    guesses = list(_stretched(word, words, 0, Kind.STRETCHED))
    if not guesses and len(word) <= LONGEST:
        guesses += _misspelt(word, words, as_a_coinage, least)
    # Against a likely slip, glue gets no more from the odd spelling than the slip does.
    has_likely_slip = any(guess.score > own for guess in guesses)
    guesses += _glued(word, words, as_a_coinage if has_likely_slip else 0)
    if len(word) >= _SHORTEST_BACKWARDS:
        guesses += _exact(word[::-1], words, BACKWARDS, Kind.BACKWARDS)
    return guesses


def _misspelt(word: str, words: WordList, cost: float, least: float) -> Iterator[_Guess]:
    short = STRETCH.sub(r"\1\1", word)
    cost += AS_AN_ABBREVIATION if len(short) == slips.SHORTEST else 0
    for other in slips.near_words(short, words, is_listed=word in words.usage):
        score = as_target(words.score(other)) - cost
        if score - slips.least_cost(other, short) > least and len(other) >= slips.SHORTEST:
            yield _Guess(score - slips.slip_cost(other, short, words.vowels), other, Kind.SLIP)
    for drawn, letter in _DRAWN_WITH_LETTERS.items():
        other = word.replace(drawn, letter)
        if other in words.common:
            yield _Guess(as_target(words.common[other]) - DRAWN, other, Kind.SLIP)


def _of_signs(written: str, words: WordList, least: float) -> Iterator[_Guess]:
    if len(written) > LONGEST or len(written) == 1:
        return
    composed = _MARK.sub("", unicodedata.normalize("NFC", written))
    if plain(composed) != plain(written) and not composed.isascii() and composed in words.usage:
        return
    kind = _kind_of_signs(composed, written)
    shown = sum(map(str.isalpha, composed))
    if shown < _LEAST_LETTERS.get(kind, 0):
        return
    extra = TWO_CHARACTERS if len(composed) == 2 and kind is not Kind.LOOK_ALIKE else 0
    for place, (cost, letters) in enumerate(signs.spellings(composed, words.letters)):
        cost += extra
        if UNKNOWN in letters:
            if _shows_enough(letters, kind):
                yield from (_Guess(words.score(other) - cost, other, kind) for other in words.matching(letters))
            continue
        yield from _exact(letters, words, cost, kind)
        yield from _stretched(letters, words, cost, kind)
        if place == 0 and kind in (Kind.LOOK_ALIKE, Kind.SIGNS) and letters in words.usage:  # however rare
            yield _Guess(words.usage.log_share(letters) - cost, letters, kind)
        if place == 0 and _may_hide_more(composed, letters, words, kind):
            for guess in _of_letters(letters, words, least + cost):
                yield _Guess(guess.score - cost, guess.letters, kind)


def _kind_of_signs(composed: str, written: str) -> Kind:
    if "*" in composed:
        return Kind.STARRED
    bare = signs.ACCENTED.sub("a", composed)
    if bare.isascii() and bare.replace("'", "").isalpha() and bare != written:
        return Kind.ACCENTED
    if any(not sign.isascii() and (sign.isalpha() or without_font(sign).isalpha()) for sign in bare):
        return Kind.LOOK_ALIKE
    return Kind.SPLIT if _CUT_ONCE.fullmatch(composed) else Kind.SIGNS


def _shows_enough(letters: str, kind: Kind) -> bool:
    """Whether a reader could fill in the unknown letters."""
    unknown = letters.count(UNKNOWN)
    shown = len(letters) - unknown
    if kind is Kind.STARRED:
        return True
    return shown >= (_LEAST_SHOWN if kind is not Kind.LOOK_ALIKE else 2) and unknown < shown / 2


def _may_hide_more(composed: str, letters: str, words: WordList, kind: Kind) -> bool:
    """Whether to look for slips and glued words under the signs. At a word's edge, a sign is often just that."""
    if kind not in (Kind.SIGNS, Kind.LOOK_ALIKE) or len(letters) <= _LEAST_SHOWN or letters in words.usage:
        return False
    edges = composed[0] + composed[-1]
    return edges.isalnum() if len(letters) >= _SEVERAL_WORDS else edges.isalpha()


def _exact(letters: str, words: WordList, cost: float, kind: Kind) -> Iterator[_Guess]:
    if letters in words.common:
        yield _Guess(words.common[letters] - cost, letters, kind)


def _stretched(letters: str, words: WordList, cost: float, kind: Kind) -> Iterator[_Guess]:
    """For a word with some letter three times in a row. Its doubled letters may then be stretched too."""
    if not STRETCH.search(letters):
        return
    runs = _runs(letters)
    if len(runs) == 1:
        return
    if max(count for _, count in runs) == 3:
        cost += THRICE
    for other in words.with_same_consonants(letters):
        other_runs = _runs(other)
        if [letter for letter, _ in other_runs] != [letter for letter, _ in runs]:
            continue
        counts = [(written, meant) for (_, written), (_, meant) in zip(runs, other_runs)]
        if all(written >= meant for written, meant in counts):
            from_one = [written for written, meant in counts if written > meant == 1]
            stretching = FROM_ONE + FROM_ANOTHER * (len(from_one) - 1) if from_one else 0
            yield _Guess(as_target(words.common[other]) - cost - stretching, other, kind)


def _runs(letters: str) -> list[tuple[str, int]]:
    """Each letter, with how often it comes in a row."""
    return [(letter, len(list(run))) for letter, run in groupby(letters)]


def as_target(score: float) -> float:
    return min(score, _VERY_COMMON + _PAST_VERY_COMMON * (score - _VERY_COMMON))


def _glued(letters: str, words: WordList, cost: float) -> Iterator[_Guess]:
    pieces, score = segment(letters, words)
    if len(pieces) < 2:
        return
    score -= GLUED_TO_STOP_WORD if _has_glued_stop_word(pieces, words) else GLUED
    score -= EACH_CUT * (len(pieces) - 1)
    if letters not in words.usage and all(len(own) >= _SHORTEST_GLUED and own in words.ordinary for own in pieces):
        score = max(score, words.score(letters) - AS_A_COMPOUND)
    yield _Guess(score - cost, " ".join(pieces), Kind.GLUED)


def _has_glued_stop_word(pieces: list[str], words: WordList) -> bool:
    """Not a prefix, as in "inarguable", and not a short ending, as in "followin"."""
    if len(pieces) == 2 and (words.is_affix(*pieces) or len(pieces[1]) <= 2):
        return False
    content = [piece for piece in pieces if not words.language.is_stop_word(piece)]
    if not any(len(piece) >= _SHORTEST_GLUED or words.common[piece] > _VERY_COMMON for piece in content):
        return False
    return len(content) < len(pieces) or any(words.common[piece] > _LIKE_A_STOP_WORD for piece in pieces)


def _name_cost(guess: _Guess, words: WordList) -> float:
    thesaurus = words.language.thesaurus
    if guess.kind is Kind.ACCENTED and thesaurus.may_be_name(guess.letters) and not thesaurus.is_common(guess.letters):
        return inf
    if guess.kind in (Kind.SLIP, Kind.GLUED, Kind.BACKWARDS, Kind.SPLIT):
        short_words = [word for word in guess.letters.split() if len(word) <= _LONGEST_VARIED_NAME]
        return 0 if all(map(thesaurus.is_common, short_words)) else AS_A_NAME
    return 0


def _in_case(letters: str, written: str) -> str:
    pieces = letters.split()
    if "".join(pieces) == written.lower():
        return cut_like(written, pieces)
    cased = "".join(without_font(sign) for sign in written if without_font(sign).isalpha())
    if not written[0].isalpha() and not cased.isupper():
        return letters
    return match_case(letters, cased)
