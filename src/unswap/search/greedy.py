"""The search that the published recipes share: rank the words once, then take the best swap at each in turn."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from unswap.core.engine import Search
from unswap.core.text import Text
from unswap.search.state import SearchState

# Replacements for a position: fixed in advance, or asked for with the text as it then stands.
Replacements = Mapping[int, Sequence[str]] | Callable[[Text, int], Search[Sequence[str]]]


def rank_by_deleting(state: SearchState, positions: Iterable[int]) -> Search[dict[int, float]]:
    """Each position's margin without its word, highest first."""
    return _rank(state, list(positions), stand_in="")


def rank_by_hiding(state: SearchState, positions: Iterable[int]) -> Search[dict[int, float]]:
    """Each position's margin with the model's unknown token for its word, highest first."""
    return _rank(state, list(positions), state.context.classifier.unknown)


def swap_greedily(state: SearchState, order: Iterable[int], replacements: Replacements) -> Search[None]:
    current = state.text
    best = yield from state.clean_margin()
    for position in order:
        if len(current.changes) == state.rules.most_edits:
            return
        if isinstance(replacements, Mapping):
            words = replacements[position]
        else:
            proposed = yield from replacements(current, position)
            words = state.rules.words(position, proposed)
        candidates = yield from state.rules.apply(current, [(position, word) for word in words])
        margins = yield from state.attempt(candidates)
        if candidates and margins.max() > best:
            current = candidates[margins.argmax()]
            best = margins.max()


def _rank(state: SearchState, positions: list[int], stand_in: str) -> Search[dict[int, float]]:
    margins = yield from state.probe([state.text.swap(position, stand_in) for position in positions])
    return {positions[index]: margins[index] for index in np.argsort(-margins, kind="stable")}
