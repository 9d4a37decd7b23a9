"""Take every string of a text that is no word for a misspelling, and list the words that it may be."""

import re
from collections.abc import Iterator
from itertools import pairwise
from math import inf
from typing import NamedTuple

from unswap.language.addresses import ADDRESS
from unswap.language.foreign import in_foreign_passages
from unswap.repairs.decoding.readings import LONGEST
from unswap.repairs.decoding.word_list import WordList
from unswap.repairs.rereading.doubts import Doubt, Readings, choices_by
from unswap.repairs.rereading.spellings import JOINT, SLIP, Scores, Spellings

_CHUNK = re.compile(r"\S+")
_TWO_PIECES = re.compile(r"(?P<first>(?:[^\W\d_]|\b-)+) (?P<second>(?:[^\W\d_]|-\b)+)(?P<after>[.,;:!?]?)")
_OPENING = "\"'([{\u2018\u201c"
_CLOSING = ".,;:!?\"')]}\u2019\u201d\u2026"


class _Word(NamedTuple):
    start: int
    end: int
    scores: Scores

    @property
    def best(self) -> float:
        return max(self.scores.values())


class Respeller:
    def __init__(self, words: WordList) -> None:
        self._words = words
        self._spellings = Spellings(words)

    def __call__(self, text: str) -> Readings:
        if self._is_foreign(text):
            return Readings(text)
        words = self._joined(text, list(self._words_of(text)))
        doubts = [
            Doubt(start, end, choices_by(scores), text[start:end]) for start, end, scores in words if len(scores) > 1
        ]
        return Readings.of(text, doubts)

    def _is_foreign(self, text: str) -> bool:
        """Judged as a whole, or a few foreign letters would switch the repair off around them."""
        chunks = text.split()
        half = len(chunks) / 2
        has_few_words = sum(self._spellings.is_word(chunk.rstrip(_CLOSING)) for chunk in chunks) <= half
        return has_few_words and sum(in_foreign_passages(chunks, self._words.language)) > half

    def _words_of(self, text: str) -> Iterator[_Word]:
        for chunk in _CHUNK.finditer(text):
            written = chunk[0] if self._spellings.is_word(chunk[0]) else chunk[0].lstrip(_OPENING).rstrip(_CLOSING)
            if written and len(written) <= LONGEST and not ADDRESS.search(written.replace("@", "")):
                start = chunk.start() + chunk[0].index(written)
                yield self._word(text, start, start + len(written), chunk)

    def _word(self, text: str, start: int, end: int, chunk: re.Match[str]) -> _Word:
        """The punctuation beside a string that is no word may stand for one of its letters."""
        scores = self._spellings.of(text[start:end])
        wide_start = max(start - 1, chunk.start())
        wide_end = min(end + 1, chunk.end())
        if self._spellings.is_word(text[start:end]) or (wide_start, wide_end) == (start, end):
            return _Word(start, end, scores)
        before = text[wide_start:start]
        after = text[end:wide_end]
        with_punctuation = {before + word + after: score - JOINT for word, score in scores.items()}
        return _Word(wide_start, wide_end, self._spellings.of(text[wide_start:wide_end]) | with_punctuation)

    def _joined(self, text: str, words: list[_Word]) -> Iterator[_Word]:
        """Two neighbours become one if a space may have cut a word. Of two pairs that overlap, the likelier does."""
        together = [self._together(text, first, second) for first, second in pairwise(words)]
        gains = [
            max(scores.values(), default=-inf) - first.best - second.best
            for scores, (first, second) in zip(together, pairwise(words))
        ]
        gains += [-inf, -inf]
        place = 0
        while place < len(words):
            if gains[place] > max(gains[place + 1], -SLIP):
                first, second = words[place : place + 2]
                yield _Word(first.start, second.end, together[place] | _apart(first, second))
                place += 2
            else:
                yield words[place]
                place += 1

    def _together(self, text: str, first: _Word, second: _Word) -> Scores:
        """The readings without the space between them."""
        pair = _TWO_PIECES.fullmatch(text, first.start, second.end)
        if not pair or len(pair[0]) > LONGEST:
            return {}
        written = pair["first"] + pair["second"]
        if self._spellings.is_word(written):
            return {word + pair["after"]: score - SLIP for word, score in self._spellings.of(written).items()}
        if all(map(self._spellings.is_word, pair.group("first", "second"))):
            return {}
        readings = self._spellings.of(written).items()
        exact = {word: score for word, score in readings if word.replace(" ", "") == written and word != written}
        if written in self._words.usage:
            exact[written] = self._spellings.of(written)[written]
        return {word + pair["after"]: score - SLIP for word, score in exact.items()}


def _apart(first: _Word, second: _Word) -> Scores:
    return {
        f"{word} {other}": score + other_score
        for word, score in first.scores.items()
        for other, other_score in second.scores.items()
    }
