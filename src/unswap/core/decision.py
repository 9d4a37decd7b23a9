"""How a model turns its logits into one label."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import Any, Protocol

import numpy as np

from unswap.errors import InputError


class Decision(Protocol):
    def standings(self, logits: np.ndarray) -> np.ndarray:
        """`logits`, shifted so that the label that the model picks is the highest. The last axis is the labels."""


@dataclass(frozen=True)
class Argmax:
    """The likeliest label."""

    def standings(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(logits, np.float64)


@dataclass(frozen=True)
class Cutoff:
    """`label` once its probability passes `probability`, and otherwise the likeliest of the rest."""

    label: int
    probability: float

    def __post_init__(self) -> None:
        if not 0 < self.probability < 1:
            raise InputError(f"A cut-off is a probability between 0 and 1, not {self.probability}.")

    def standings(self, logits: np.ndarray) -> np.ndarray:
        standings = np.array(logits, np.float64)
        others = np.delete(standings, self.label, axis=-1)
        log_odds = standings[..., self.label] - np.logaddexp.reduce(others, axis=-1)
        needed = log(self.probability / (1 - self.probability))
        standings[..., self.label] = others.max(-1) + log_odds - needed
        return standings


def decide(decision: Decision, logits: np.ndarray) -> np.ndarray:
    """The index of the label that the model picks, for each row of `logits`."""
    return decision.standings(logits).argmax(-1)


def probabilities(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True, dtype=np.float64))


def ranked(labels: Sequence[str], decision: Decision, logits: np.ndarray, scores: np.ndarray) -> list[dict[str, Any]]:
    """One text's `scores` as Hugging Face's pipelines and servers give them, with the model's pick first."""
    order = np.argsort(-decision.standings(logits), kind="stable")
    return [{"label": labels[index], "score": float(scores[index])} for index in order]
