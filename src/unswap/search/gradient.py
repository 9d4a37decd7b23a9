"""Order every possible swap by the gain that the gradient promises."""

from collections.abc import Mapping, Sequence

import numpy as np

from unswap.core.classifier import GradientQuery
from unswap.core.engine import Request, Search
from unswap.core.text import Swap, Text
from unswap.search.state import SearchState

CROWDING = 1.5


def rank_by_gradient(state: SearchState, text: Text, options: Mapping[int, Sequence[str]]) -> Search[list[Swap]]:
    """Best first. A model without gradients gets every position's first candidate, then every second, and so on."""
    gains = yield from gradient_gains(state, text, options)
    ranked = []
    for (position, words), own in zip(options.items(), gains):
        for place, index in enumerate(np.argsort(-own, kind="stable"), 1):
            # The estimates at one position err together, so its runners-up give way to other positions' best.
            promise = own[index] / place**CROWDING if own[index] > 0 else own[index]
            ranked.append((promise, position, words[index]))
    ranked.sort(key=lambda entry: -entry[0])
    return [(position, word) for _, position, word in ranked if text.changed.get(position) != word]


def gradient_gains(state: SearchState, text: Text, options: Mapping[int, Sequence[str]]) -> Search[list[np.ndarray]]:
    """For each position, each candidate's first-order gain. All are 1 for a model without gradients."""
    gradients = state.context.classifier.gradients()
    if not gradients or not options:
        return [np.ones(len(words)) for words in options.values()]
    state.gradients += 1
    spans = text.current_spans()
    swaps = tuple((spans[position], tuple(words)) for position, words in options.items())
    (gains,) = yield Request(gradients.gains, [GradientQuery(text.input, state.attacked.goal, swaps)])
    return gains
