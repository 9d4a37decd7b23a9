"""Order every possible swap by the gain that the gradient promises."""

from collections.abc import Mapping, Sequence

import numpy as np

from unswap.classifier import GradientQuery
from unswap.engine import Request, Search
from unswap.search.state import Case
from unswap.text import Text

Swap = tuple[int, str]

CROWDING = 1.5


def promising(case: Case, text: Text, options: Mapping[int, Sequence[str]]) -> Search[list[Swap]]:
    """Best first. For a model without gradients, the positions take turns."""
    source, spans = case.arena.classifier.gradients(), text.current_spans()
    gains = [np.ones(len(words)) for words in options.values()]
    if source and options:
        case.gradients += 1
        swaps = tuple((spans[position], tuple(words)) for position, words in options.items())
        (gains,) = yield Request(source.gains, [GradientQuery(text.input, case.subject.goal, swaps)])
    ranked = []
    for (position, words), own in zip(options.items(), gains):
        # The estimates at one position err together, so its runners-up give way to other positions' best.
        for place, index in enumerate(np.argsort(-own, kind="stable"), 1):
            ranked.append((own[index] / place**CROWDING if own[index] > 0 else own[index], position, words[index]))
    ranked.sort(key=lambda entry: -entry[0])
    return [(position, word) for _, position, word in ranked if text.changed.get(position) != word]
