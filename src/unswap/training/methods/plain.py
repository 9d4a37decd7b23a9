"""Ordinary fine-tuning: the baseline for every other method."""

from dataclasses import dataclass

from unswap.training.methods.method import State
from unswap.training.passes import Passes


@dataclass(frozen=True, kw_only=True)
class Plain:
    """One pass on the clean text. It has no settings.

    Example:
        unswap.train("google-bert/bert-base-uncased", "train.csv", "baseline", method=unswap.Plain())
    """

    def step(self, passes: Passes, state: State) -> None:
        passes.train(passes.zeros())
