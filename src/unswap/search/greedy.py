"""The search that the published recipes share: rank the words once, then take the best swap at each in turn."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import wraps
from typing import TypeVar

import numpy as np

from unswap.core.engine import Search
from unswap.core.text import Edit, Text
from unswap.search.referee import NOISE, SearchOver
from unswap.search.shortlist import best_by_drafts, best_in_full
from unswap.search.state import Scored, SearchState

HOPELESS = 0.75  # of the clean margin: if drafts leave more of it, full passes would not close it either
FIRST_DRAFTS = 8
PROMISING = 0.25  # of the margin that is left. Drafts show about a third of a gain, so such a swap may be a win.
LONG = 80  # words. In a shorter text, one more full pass tells more than drafting each swap's neighbours would.

A = TypeVar("A")
Recipe = Callable[[A, SearchState], Search[None]]
# Replacements for a position: fixed in advance, or asked for with the text as it then stands.
Replacements = Mapping[int, Sequence[str]] | Callable[[Text, int], Search[Sequence[str]]]


def drafts_first(recipe: Recipe[A]) -> Recipe[A]:
    """Decorates a recipe's `search`. Most texts fall to it with drafts, and the others get the recipe as it is.

    Drafts see only the bare model, so through a defense there is only the second search.
    """

    @wraps(recipe)
    def search(attack: A, state: SearchState) -> Search[None]:
        if state.context.drafts and not state.context.classifier.bare:
            state.is_drafting = True
            with suppress(SearchOver):
                yield from recipe(attack, state)
            state.is_drafting = False
            is_hopeless = state.tried and state.best_margin < HOPELESS * state.attacked.clean_margin
            if state.win or is_hopeless:
                return
            state.start_again()
        yield from recipe(attack, state)

    return search


def rank_by_deleting(state: SearchState, positions: Iterable[int]) -> Search[dict[int, float]]:
    """Each position's margin without its word, highest first."""
    return _rank(state, list(positions), stand_in="")


def rank_by_hiding(state: SearchState, positions: Iterable[int]) -> Search[dict[int, float]]:
    """Each position's margin with the model's unknown token for its word, highest first."""
    return _rank(state, list(positions), state.context.classifier.unknown)


def swap_greedily(state: SearchState, order: Iterable[int], replacements: Replacements) -> Search[None]:
    current = Scored((yield from state.clean_margin()), state.text)
    for position in order:
        if len(current.text.changes) == state.rules.most_edits:
            return
        if isinstance(replacements, Mapping):
            words = replacements[position]
        else:
            proposed = yield from replacements(current.text, position)
            fitting = yield from state.rules.fitting({position: proposed})
            words = fitting.get(position, [])
        edits = [state.text.word_edit(position, word) for word in words]
        if state.is_drafting and len(edits) > 1:
            gains = yield from draft_swaps(state, current, edits)
            best = yield from best_by_drafts(state, current, edits, gains, patience=1)
        else:
            best = yield from best_in_full(state, current.text, edits)
        if best and best.margin > current.margin + NOISE:
            current = best


def draft_swaps(state: SearchState, current: Scored, edits: Sequence[Edit]) -> Search[np.ndarray]:
    """Each swap's promised gain. They are drafted a few at a time, so that an early win saves the rest."""
    is_long = len(state.text) > LONG
    gains = np.zeros(0)
    while len(gains) < len(edits):
        part = edits[len(gains) : 2 * len(gains) + FIRST_DRAFTS]
        promised = yield from state.draft(current.text, part, neighbours=1 if is_long else 0)
        gains = np.concatenate([gains, promised])
        if promised.max() > PROMISING * abs(current.margin):
            yield from best_in_full(state, current.text, [part[int(promised.argmax())]])
    return gains


def _rank(state: SearchState, positions: list[int], stand_in: str) -> Search[dict[int, float]]:
    edits = [state.text.word_edit(position, stand_in) for position in positions]
    if state.is_drafting:
        margins = state.attacked.clean_margin + (yield from state.draft(state.text, edits))
    else:
        margins = yield from state.probe([state.text.with_edit(edit) for edit in edits])
    return {positions[index]: margins[index] for index in np.argsort(-margins, kind="stable")}
