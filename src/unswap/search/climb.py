"""The search of unswap's own attacks: rank the words, take the best edit in the first few, and rank them again.

A text that survives the first ascent gets more. Each drops one of the best text's edits, looks at more words or more
candidates, and draws those afresh. So easy texts cost little.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from unswap.core.engine import Search
from unswap.core.text import Edit, Text
from unswap.search.gradient import gradient_gains
from unswap.search.referee import NOISE
from unswap.search.shortlist import as_read, best_by_drafts, best_in_full, is_undone
from unswap.search.shrink import shrinking
from unswap.search.state import Scored, SearchState

PROGRESS = 0.02  # of the margin that is left: after a smaller gain, other words get a turn
MOST_TURNS = 3  # groups of words that a step looks at
REMEMBERED = 6  # edits that promised most on other texts, and are tried again
RERANKED = 12  # words that a careful ranking hides in full passes
DOUBT_EVERY = 3  # ascents, of which the last also tries what a defense is expected to undo


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How hard one ascent tries."""

    words: int  # that a step looks at together
    rounds: int  # of candidates for each word
    patience: int  # full passes in a row that may fail to beat the best, before a step ends
    neighbours: int = 1  # of each draft
    ranks_carefully: bool = False
    starts_afresh: bool = False  # from where the first began, in place of the best so far


Propose = Callable[[int, int], Sequence[Edit]]  # from a position and a number of rounds to edits that the rules allow


def climb(
    state: SearchState, positions: Sequence[int], propose: Propose, efforts: Sequence[Effort], start: Text | None = None
) -> Search[None]:
    """Make one ascent for each of `efforts`, by editing the words at `positions` of `start`, or of the clean text."""
    return shrinking(
        state, _Climber(state, positions, propose).ascents(efforts, state.text if start is None else start)
    )


@dataclass
class _Climber:
    state: SearchState
    positions: Sequence[int]
    propose: Propose
    promise: dict[Edit, float] = field(default_factory=dict)  # as last drafted, on whichever text
    hiding: dict[int, float] = field(default_factory=dict)  # what hiding each word gained, when last measured in full
    trusts_preview: bool = True

    def ascents(self, efforts: Sequence[Effort], text: Text) -> Search[None]:
        (margin,) = yield from self.state.probe([text])
        first = Scored(float(margin), text)
        best = first
        for number, effort in enumerate(efforts, 1):
            self.trusts_preview = number % DOUBT_EVERY != 0
            start = first if effort.starts_afresh else (yield from self._with_room(best))
            found = yield from self._ascend(start, effort)
            if found.margin > best.margin + NOISE:
                best = found

    def _with_room(self, scored: Scored) -> Search[Scored]:
        """Drop an edit at random, if no more are allowed."""
        edits = scored.text.edits
        if not edits or len(edits) < self.state.rules.most_edits:
            return scored
        del edits[self.state.rng.randrange(len(edits))]
        text = scored.text.with_edits(edits)
        (margin,) = yield from self.state.probe([text])
        return Scored(margin, text)

    def _ascend(self, current: Scored, effort: Effort) -> Search[Scored]:
        while len(current.text.changes) < self.state.rules.most_edits:
            better = yield from self._step(current, effort)
            if not better:
                break
            current = better
        return current

    def _step(self, current: Scored, effort: Effort) -> Search[Scored | None]:
        """The best edit in the words that matter most. If none helps much there, it goes on to the next words."""
        order = yield from self._ranked(current, effort)
        best = current
        for start in range(0, len(order), effort.words)[:MOST_TURNS]:
            fresh = [edit for at in order[start : start + effort.words] for edit in self.propose(at, effort.rounds)]
            distinct = dict.fromkeys([*fresh, *self._remembered(current.text)])
            edits = [edit for edit in distinct if _is_free(edit, current.text)]
            found = yield from self._best(current, edits, effort)
            if found and found.margin > best.margin + NOISE:
                best = found
            if best.margin - current.margin > PROGRESS * abs(current.margin):
                break
        return None if best is current else best

    def _best(self, current: Scored, edits: list[Edit], effort: Effort) -> Search[Scored | None]:
        state = self.state
        readings = (yield from as_read(state, edits)) if self.trusts_preview else edits
        if not state.context.drafts:
            let_through = [edit for edit, reading in zip(edits, readings) if not is_undone(reading)]
            return (yield from best_in_full(state, current.text, let_through))
        text = yield from self._as_read(current.text)
        gains = yield from state.draft(text, readings, effort.neighbours)
        if self.trusts_preview:
            self.promise.update(zip(edits, gains.tolist()))
        return (yield from best_by_drafts(state, current, edits, gains, effort.patience))

    def _ranked(self, current: Scored, effort: Effort) -> Search[list[int]]:
        """The unchanged words, by how much hiding each helps."""
        free = [position for position in self.positions if position not in current.text.changed]
        worth = dict(zip(free, (yield from self._rough_hiding(current, free, effort))))
        if effort.ranks_carefully or not self.state.context.drafts:
            order = sorted(free, key=lambda position: -worth[position])
            yield from self._hide_in_full(current, order[:RERANKED])
            return sorted(order[:RERANKED], key=lambda position: -self.hiding[position]) + order[RERANKED:]
        # A word that does not matter itself can still be misspelt into one that does.
        for edit, promise in self.promise.items():
            position = current.text.position_of(edit)
            if position in worth:
                worth[position] = max(worth[position], promise)
        return sorted(free, key=lambda position: -worth[position])

    def _rough_hiding(self, current: Scored, free: list[int], effort: Effort) -> Search[list[float]]:
        """By the cheapest means that the model has."""
        state = self.state
        unknown = state.context.classifier.unknown
        if len(free) <= RERANKED and (effort.ranks_carefully or not state.context.drafts):
            return [0.0] * len(free)
        if state.context.drafts:
            text = yield from self._as_read(current.text)
            hidden = [text.word_edit(position, unknown) for position in free]
            return (yield from state.draft(text, hidden, effort.neighbours)).tolist()
        if state.context.classifier.gradients():
            gains = yield from gradient_gains(state, current.text, dict.fromkeys(free, (unknown,)))
            return np.concatenate(gains).tolist()
        yield from self._hide_in_full(current, [position for position in free if position not in self.hiding])
        return [self.hiding[position] for position in free]

    def _hide_in_full(self, current: Scored, positions: list[int]) -> Search[None]:
        unknown = self.state.context.classifier.unknown
        margins = yield from self.state.probe([current.text.swap(position, unknown) for position in positions])
        self.hiding.update(zip(positions, (margins - current.margin).tolist()))

    def _as_read(self, text: Text) -> Search[Text]:
        """These edits have helped, so a defense has not undone them, but it may have made other words of them."""
        readings = yield from as_read(self.state, text.changes)
        return text.with_edits(edit if is_undone(read) else read for edit, read in zip(text.changes, readings))

    def _remembered(self, text: Text) -> list[Edit]:
        """The most promising edit of each of a few words."""
        best: dict[int, Edit] = {}
        for edit in sorted(self.promise, key=lambda edit: -self.promise[edit]):
            if len(best) == REMEMBERED or self.promise[edit] <= 0:
                break
            if _is_free(edit, text):
                best.setdefault(edit.start, edit)
        return list(best.values())


def _is_free(edit: Edit, text: Text) -> bool:
    return not any(map(edit.overlaps, text.changes))
