"""A text on its way through the decoder's steps, with edits that keep their offsets in the original."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from unswap.core.text import Edit
from unswap.repairs.decoding.evidence import PRIOR, chance, text_evidence
from unswap.repairs.repair import ScoredEdit

Span = tuple[int, int]


class Finding(NamedTuple):
    """A disguise that a step found. The span is in the text that the step was given."""

    start: int
    end: int
    new: str
    evidence: float  # the log-ratio of how often attackers and other writers do this
    confidence: float = 1.0


class Choice(NamedTuple):
    text: str
    chance: float


class CloseCall(NamedTuple):
    """A span of the decoded text that can be read in several ways. Leaving it as it was written may be one."""

    start: int
    end: int
    choices: tuple[Choice, ...]  # likeliest first
    written: str
    is_disguised: bool  # whether the only doubt is which word it hides


@dataclass(frozen=True)
class Decoded:
    source: str
    text: str
    edits: tuple[ScoredEdit, ...] = ()  # of the source, in order
    evidence: tuple[float, ...] = ()  # of each finding
    close_calls: tuple[CloseCall, ...] = ()
    respelt: frozenset[str] = frozenset()  # what the last step put in place of odd words

    @classmethod
    def untouched(cls, source: str) -> Self:
        return cls(source, source)

    def then(self, findings: Sequence[Finding]) -> Self:
        """With one more step made. Its findings are in order, and do not overlap."""
        if not findings:
            return self
        later = [
            ScoredEdit(found.start, self.text[found.start : found.end], found.new, found.confidence)
            for found in findings
        ]
        return replace(
            self,
            text=applied(self.text, later),
            edits=tuple(self.edits_with(later)),
            evidence=(*self.evidence, *(found.evidence for found in findings)),
        )

    def edits_with(self, later: Sequence[ScoredEdit]) -> list[ScoredEdit]:
        """The edits of the source that make the decoded text, and then make the `later` edits of that."""
        placed = [_Placed(*span, edit, is_later=False) for edit, span in zip(self.edits, new_spans(self.edits))]
        placed += [_Placed(edit.start, edit.end, edit, is_later=True) for edit in later]
        merged = []
        growth = 0  # of the decoded text over the source, so far
        for group in _overlapping(placed):
            start = group[0].start
            end = max(own.end for own in group)
            source_start = start - growth
            growth += sum(len(own.edit.new) - len(own.edit.old) for own in group if not own.is_later)
            old = self.source[source_start : end - growth]
            new = applied(self.text[start:end], [own.edit for own in group if own.is_later], offset=start)
            if new != old:
                merged.append(ScoredEdit(source_start, old, new, min(own.edit.confidence for own in group)))
        return merged

    @property
    def suspicion(self) -> float:
        return chance(PRIOR + text_evidence(self.evidence, self.text))

    def runners_up(self, count: int) -> list[str]:
        """Up to `count` other readings of the text, likeliest first. Each differs from `text` in one close call."""
        others = []
        for call in self.close_calls:
            taken = self.text[call.start : call.end]
            others += [
                (choice.chance, Edit(call.start, taken, choice.text)) for choice in call.choices if choice.text != taken
            ]
        others.sort(key=lambda other: -other[0])
        return [applied(self.text, [edit]) for _, edit in others[:count]]


def applied(text: str, edits: Iterable[Edit], offset: int = 0) -> str:
    """`edits` are in order. `offset` is where `text` starts, by their count."""
    parts = []
    done = 0
    for edit in edits:
        parts += [text[done : edit.start - offset], edit.new]
        done = edit.end - offset
    return "".join([*parts, text[done:]])


def new_spans(edits: Iterable[Edit]) -> Iterator[Span]:
    """Where each edit's new text lies, once all are made."""
    growth = 0
    for edit in edits:
        yield edit.start + growth, edit.start + growth + len(edit.new)
        growth += len(edit.new) - len(edit.old)


class _Placed(NamedTuple):
    """An edit, with its span in the decoded text."""

    start: int
    end: int
    edit: ScoredEdit
    is_later: bool


def _overlapping(placed: list[_Placed]) -> list[list[_Placed]]:
    groups: list[list[_Placed]] = []
    reach = 0
    for own in sorted(placed, key=lambda own: (own.start, own.end)):
        if own.start >= reach:
            groups.append([])
        groups[-1].append(own)
        reach = max(reach, own.end)
    return groups
