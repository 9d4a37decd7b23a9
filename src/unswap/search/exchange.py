"""The search for hard texts: go round the words that matter most, and give each a turn to improve on its edit.

Once the edits are used up, a word's best may replace the weakest of the others. Where a model is very sure, gains are
small and depend on each other. Drafts miss many of those, so in a short text every candidate gets a full pass.
"""

from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np

from unswap.core.engine import Search
from unswap.core.text import Edit, Text
from unswap.search.referee import NOISE
from unswap.search.shortlist import as_read, best_in_full, is_undone
from unswap.search.shrink import shrinking
from unswap.search.state import Scored, SearchState

FEWEST_WORDS = 12  # that get turns
SHORT = 30  # words
FINALISTS = 4  # that drafts pick in a longer text
DOUBTED = 2  # candidates of a turn that are tried although a defense is expected to undo them
PROGRESS = 0.02  # of the margin that is left: a smaller gain counts as none

Propose = Callable[[int], Sequence[Edit]]  # fresh edits that the rules allow, for the word at a position


def exchange(state: SearchState, positions: Sequence[int], propose: Propose, patience: int) -> Search[None]:
    """It ends when the queries run out, or `patience` turns in a row have gained nothing."""
    return shrinking(state, _go_round(state, positions, propose, patience))


def _go_round(state: SearchState, positions: Sequence[int], propose: Propose, patience: int) -> Search[None]:
    order = yield from _by_importance(state, positions)
    current = Scored((yield from state.clean_margin()), state.text)
    best_edits: dict[int, Edit] = {}  # of each word's last turn
    idle = 0
    for position in cycle(order[: max(FEWEST_WORDS, 2 * state.rules.most_edits)]):
        base = yield from _with_room_at(state, current.text, position)
        earlier = [best_edits[position]] if position in best_edits else []
        fresh = yield from _worth_a_pass(state, base, propose(position))
        found = yield from best_in_full(state, base, list(dict.fromkeys(fresh + earlier)))
        idle += 1
        if found:
            best_edits[position] = found.text.changes[-1]
        if found and found.margin > current.margin + NOISE:
            if found.margin - current.margin > PROGRESS * abs(current.margin):
                idle = 0
            current = found
        if idle == patience:
            return


def _worth_a_pass(state: SearchState, text: Text, edits: Sequence[Edit]) -> Search[list[Edit]]:
    readings = dict(zip(edits, (yield from as_read(state, edits))))
    undone = [edit for edit in readings if is_undone(readings[edit])]
    kept = [edit for edit in readings if edit not in undone]
    if len(text) > SHORT and state.context.drafts and len(kept) > FINALISTS:
        gains = yield from state.draft(text, [readings[edit] for edit in kept])
        kept = [kept[index] for index in np.argsort(-gains, kind="stable")[:FINALISTS]]
    return kept + undone[:DOUBTED]


def _by_importance(state: SearchState, positions: Sequence[int]) -> Search[list[int]]:
    unknown = state.context.classifier.unknown
    margins = yield from state.probe([state.text.swap(position, unknown) for position in positions])
    return [positions[index] for index in np.argsort(-margins, kind="stable")]


def _with_room_at(state: SearchState, text: Text, position: int) -> Search[Text]:
    """Without its edit at `position`, or else, if no more are allowed, without the edit that it misses least."""
    edits = [edit for edit in text.changes if text.position_of(edit) != position]
    if len(edits) < state.rules.most_edits:
        return text.with_edits(edits)
    fewer = [text.with_edits(other for other in edits if other != edit) for edit in edits]
    margins = yield from state.probe(fewer)
    return fewer[margins.argmax()]
