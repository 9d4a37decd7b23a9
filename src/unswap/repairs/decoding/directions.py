"""Put letters in the order in which they are shown, where Unicode's direction controls have changed it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from unswap.repairs.decoding import evidence
from unswap.repairs.decoding.decoded import Finding
from unswap.repairs.decoding.segment import LONGEST_WORD
from unswap.repairs.decoding.word_list import WordList

RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}](?<=\p{L})")

OVERRIDE = "\u202e"  # shows every character from right to left
_FROM_THE_RIGHT = "\u202b\u202e\u2067"
_OPENERS = "\u202a\u202b\u202d\u202e\u2066\u2067\u2068"
_CLOSERS = "\u202c\u2069"
_DEEPEST = 125  # as in Unicode's algorithm
_PIECE = regex.compile(rf"[{_OPENERS}{_CLOSERS}]|[^{_OPENERS}{_CLOSERS}]+")
_CONTROL = regex.compile(rf"[{_OPENERS}{_CLOSERS}]")
_LINE = regex.compile(r"[^\n]+")
_LATIN = regex.compile(r"\p{Latin}")


@dataclass
class _Level:
    opener: str
    pieces: list[str] = field(default_factory=list)

    def shown(self) -> str:
        return "".join(reversed(self.pieces) if self.opener in _FROM_THE_RIGHT else self.pieces)


def in_direction_controls(text: str, words: WordList) -> list[Finding]:
    """Text that reads better as it is stored stays so: a control can also garble what a person sees."""
    if not any(opener in text for opener in _FROM_THE_RIGHT):
        return []
    findings = []
    for line in _LINE.finditer(text):
        for start, end, shown in _reordered(line[0], words):
            findings.append(Finding(line.start() + start, line.start() + end, shown, evidence.HIDDEN))
    return findings


def _reordered(line: str, words: WordList) -> Iterator[tuple[int, int, str]]:
    """Each span of Latin text that is shown in another order, and how."""
    for start, end in _controlled_spans(line):
        stretch = line[start:end]
        if len(RIGHT_TO_LEFT.findall(stretch)) >= len(_LATIN.findall(stretch)):
            continue
        shown = _as_shown(stretch)
        stored = _CONTROL.sub("", stretch)
        before, after = _rest_of_words(line, start, end)
        if shown != stored and words.text_score(before + shown + after) >= words.text_score(before + stored + after):
            yield start, end, shown


def _controlled_spans(line: str) -> list[tuple[int, int]]:
    """From each outermost opener to its closer, or else to the end of the line."""
    spans = []
    depth = 0
    for control in _CONTROL.finditer(line):
        if control[0] in _OPENERS:
            if not depth:
                spans.append((control.start(), len(line)))
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                spans[-1] = spans[-1][0], control.end()
    return spans


def _rest_of_words(line: str, start: int, end: int) -> tuple[str, str]:
    """The letters just before and just after a span, since it may be part of a word."""
    before = line[max(start - LONGEST_WORD, 0) : start].rpartition(" ")[2]
    after = line[end : end + LONGEST_WORD].partition(" ")[0]
    return _CONTROL.sub("", before), _CONTROL.sub("", after)


def _as_shown(stretch: str) -> str:
    """For Latin text. Without an override, its letters keep their order, and only nested stretches change places."""
    levels = [_Level(opener=_OPENERS[0])]

    def close() -> None:
        inner = levels.pop()
        levels[-1].pieces.append(inner.shown())

    for piece in _PIECE.findall(stretch):
        if not _CONTROL.match(piece):
            levels[-1].pieces.append(piece[::-1] if levels[-1].opener == OVERRIDE else piece)
        elif piece in _OPENERS and len(levels) <= _DEEPEST:
            levels.append(_Level(piece))
        elif piece in _CLOSERS and len(levels) > 1:
            close()
    while len(levels) > 1:
        close()
    return levels[0].shown()
