"""Weigh the terms in a text. No term weighs less than nothing, so no added text can lower a score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from unswap.defenses.backstop.readings import readings
from unswap.defenses.backstop.skeleton import Skeletons
from unswap.defenses.backstop.terms import Finder, Term

STEP = 2.0**-10  # weights are rounded to this, so that their sums are exact in any order and any batch
BATCH = 100_000  # characters that are read at a time


@dataclass(frozen=True)
class Evidence:
    """A text's lead is that of its best window: the weights of the distinct terms that start there, less the bar."""

    weights: Mapping[Term, float]
    bars: Mapping[int, float]  # for each length of window, in letters of the skeleton

    def leads(self, texts: Sequence[str]) -> np.ndarray:
        """Above 0 for each text that it flags."""
        leads = [np.zeros(0)]
        for batch in batches(texts):
            read = list(map(readings, batch))
            firsts = np.cumsum([0, *map(len, read)])[:-1]
            of_each = self._leads(Skeletons.of([reading for own in read for reading in own]))
            leads.append(np.maximum.reduceat(of_each, firsts))
        return np.concatenate(leads)

    def raised(self, by: float) -> Self:
        """With higher bars, or lower ones. A text without any term is never flagged."""
        return replace(self, bars={length: max(float(bar + by), 0.0) for length, bar in self.bars.items()})

    @cached_property
    def finder(self) -> Finder:
        return Finder(list(self.weights))

    @cached_property
    def term_weights(self) -> np.ndarray:
        return np.round(np.array(list(self.weights.values())) / STEP) * STEP

    def _leads(self, skeletons: Skeletons) -> np.ndarray:
        terms, places = self.finder(skeletons)
        weights = self.term_weights[terms]
        count = len(skeletons.letters)
        # A hit counts in the windows that start in its own text, and after the term's previous hit.
        earliest = skeletons.starts[np.searchsorted(skeletons.starts, places, side="right") - 1]
        earliest[1:] = np.maximum(earliest[1:], np.where(terms[1:] == terms[:-1], places[:-1] + 1, 0))
        leaving = np.bincount(places + 1, weights, minlength=count)
        leads = []
        for length, bar in self.bars.items():
            entering = np.bincount(np.maximum(earliest, places - length + 1), weights, minlength=count)
            in_each_window = np.cumsum(entering - leaving)
            leads.append(np.maximum.reduceat(in_each_window, skeletons.starts) - bar)
        return np.max(leads, axis=0)


def batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = 0
    characters = 0
    for end, text in enumerate(texts, 1):
        characters += len(text)
        if characters >= BATCH or end == len(texts):
            yield texts[start:end]
            start = end
            characters = 0
