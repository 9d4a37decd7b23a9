"""What unswap needs from a classifier, and what else it uses when a classifier has it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from unswap.text import Input


@runtime_checkable
class Classifier(Protocol):
    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def unknown(self) -> str:
        """What to write for a word that the model should know nothing about."""

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        """(texts, labels), from the model exactly as it is deployed."""

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        """An approximation that may steer a search but never decides its outcome."""

    def reach(self, text: Input) -> tuple[int, int]:
        """The span of characters of the last field that the model reads."""

    def describe(self) -> dict[str, Any]:
        """What a run records to identify the model."""


@dataclass(frozen=True)
class Slope:
    """Asks how replacing words would move the margin by which `text` is classified as `label`."""

    text: Input
    label: int
    target: int | None
    swaps: tuple[tuple[tuple[int, int], tuple[str, ...]], ...]  # a word's span in the last field, and its candidates


@runtime_checkable
class Differentiable(Protocol):
    def gains(self, slopes: Sequence[Slope]) -> list[list[np.ndarray]]:
        """For each slope and each of its words, every candidate's first-order gain in the attacker's margin."""


def gradient_source(classifier: Any) -> Differentiable | None:
    """The classifier itself if it has gradients, or else the one inside it."""
    while classifier is not None and not isinstance(classifier, Differentiable):
        classifier = getattr(classifier, "inner", None)
    return classifier


def margins(logits: np.ndarray, label: int, target: int | None = None) -> np.ndarray:
    """How far the attacker's goal leads: positive once `label` loses, or once `target` wins.

    Unlike a float32 probability, this does not saturate, so an overconfident model cannot stall a search.
    """
    own = label if target is None else target
    lead = np.delete(logits, own, axis=-1).max(-1) - logits[..., own]
    return lead if target is None else -lead


def probabilities(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True, dtype=np.float64))


def ranked(labels: Sequence[str], scores: np.ndarray) -> list[dict[str, Any]]:
    """One text's scores as Hugging Face's pipelines and servers give them."""
    return [{"label": labels[index], "score": float(scores[index])} for index in np.argsort(-scores, kind="stable")]
