"""A classifier whose outputs are random, made steady by averaging draws."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unswap.core.classifier import Classifier, Description, Drafts
from unswap.core.text import Input
from unswap.core.wrapper import Wrapper

STEADY = 0.05  # the noise that a search can bear, as a share of the typical margin
FEWEST = 4  # draws for a search
MOST = 64
REFEREE_FACTOR = 4  # the referee takes this many times the draws of a search


class Averaged(Wrapper):
    """Noise spoils a search's ranking and fakes wins. Here the referee always judges on fresh draws."""

    def __init__(self, inner: Classifier, noise: float) -> None:
        """`noise` is the deviation of one draw's margin, as a share of the typical margin."""
        super().__init__(inner)
        self.draws = int(np.clip((noise / STEADY) ** 2, FEWEST, MOST))

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._mean(texts, REFEREE_FACTOR * self.draws)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._mean(texts, self.draws)

    def drafts(self) -> Drafts | None:
        drafts = self.inner.drafts()
        return drafts and replace(drafts, logits=self.fast_logits)

    def describe(self) -> Description:
        return replace(self.inner.describe(), random=True)

    def _mean(self, texts: Sequence[Input], draws: int) -> np.ndarray:
        return np.mean([self.inner.logits(texts) for _ in range(draws)], axis=0)
