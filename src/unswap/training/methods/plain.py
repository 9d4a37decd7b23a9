"""Ordinary fine-tuning: the baseline for every other method."""

from dataclasses import dataclass

from unswap.training.methods.method import State
from unswap.training.passes import Passes


@dataclass(frozen=True, kw_only=True)
class Plain:
    """One pass on the clean text."""

    def step(self, passes: Passes, state: State) -> None:
        passes.train(passes.zeros())
