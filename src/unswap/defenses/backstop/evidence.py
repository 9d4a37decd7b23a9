"""Weigh the terms in a text. No term weighs less than nothing, so no added text can lower a score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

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
    window: int  # letters of the skeleton
    bar: float

    def leads(self, texts: Sequence[str]) -> np.ndarray:
        """Above 0 for each text that it flags."""
        leads = [np.zeros(0)]
        for batch in batches(texts):
            read = list(map(readings, batch))
            firsts = np.cumsum([0, *map(len, read)])[:-1]
            of_each = self._leads(Skeletons.of([reading for own in read for reading in own]))
            leads.append(np.maximum.reduceat(of_each, firsts))
        return np.concatenate(leads)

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
        entering = np.bincount(np.maximum(earliest, places - self.window + 1), weights, minlength=count)
        leaving = np.bincount(places + 1, weights, minlength=count)
        in_each_window = np.cumsum(entering - leaving)
        return np.maximum.reduceat(in_each_window, skeletons.starts) - self.bar


def batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = 0
    characters = 0
    for end, text in enumerate(texts, 1):
        characters += len(text)
        if characters >= BATCH or end == len(texts):
            yield texts[start:end]
            start = end
            characters = 0
