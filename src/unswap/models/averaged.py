"""A classifier whose outputs are random, made steady by averaging draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unswap.classifier import Classifier
from unswap.text import Input

SEARCH_DRAWS, REFEREE_DRAWS = 16, 64


class Averaged:
    """Noise spoils a search's ranking and fakes wins. Here the referee always judges on fresh draws."""

    def __init__(self, inner: Classifier) -> None:
        self.inner, self.labels, self.unknown = inner, inner.labels, inner.unknown

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._mean(texts, REFEREE_DRAWS)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._mean(texts, SEARCH_DRAWS)

    def reach(self, text: Input) -> tuple[int, int]:
        return self.inner.reach(text)

    def describe(self) -> dict[str, Any]:
        return self.inner.describe() | {"random": True}

    def _mean(self, texts: Sequence[Input], draws: int) -> np.ndarray:
        return np.mean([self.inner.logits(texts) for _ in range(draws)], axis=0)
