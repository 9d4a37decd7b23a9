"""The search that the published recipes share: rank the words once, then take the best swap at each in turn."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from unswap.engine import Search
from unswap.search.state import Case
from unswap.text import Text
from unswap.threats.rules import Rules

# Replacements for a position: fixed in advance, or asked for with the text as it then stands.
Source = Mapping[int, Sequence[str]] | Callable[[Text, int], Search[Sequence[str]]]


def usable(rules: Rules, options: Mapping[int, Iterable[str]]) -> dict[int, list[str]]:
    """Drop the words that the rules forbid, and the positions left with none: ranking those would be wasted."""
    allowed = {position: rules.words(position, words) for position, words in options.items()}
    return {position: words for position, words in allowed.items() if words}


def rank(case: Case, positions: Iterable[int], stand_in: str) -> Search[dict[int, float]]:
    """Each position's margin with `stand_in` for its word, highest first. The empty string deletes the word."""
    positions = list(positions)
    scores = yield from case.probe([case.text.swap(position, stand_in) for position in positions])
    return {positions[index]: scores[index] for index in np.argsort(-scores, kind="stable")}


def climb(case: Case, order: Iterable[int], source: Source) -> Search[None]:
    current, best = case.text, (yield from case.baseline())
    for position in order:
        if len(current.swaps) == case.rules.cap:
            return
        if isinstance(source, Mapping):
            words = source[position]
        else:
            words = case.rules.words(position, (yield from source(current, position)))
        candidates = yield from case.rules.apply(current, [(position, word) for word in words])
        scores = yield from case.attempt(candidates)
        if candidates and scores.max() > best:
            current, best = candidates[scores.argmax()], scores.max()
