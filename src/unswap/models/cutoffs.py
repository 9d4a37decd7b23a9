"""Give a model the cut-offs at which it is deployed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unswap.core.classifier import Classifier, Description
from unswap.core.decision import DEFAULT_CUTOFF, Cutoff, Decision, Independent, probabilities, sigmoid
from unswap.core.wrapper import Wrapper
from unswap.data.labels import index_of
from unswap.errors import InputError

Cutoffs = float | Mapping[Any, float]  # one for every flagging label, or one for each label that is named


class WithCutoffs(Wrapper):
    """The same logits, and another decision."""

    def __init__(self, inner: Classifier, cutoffs: Mapping[int, float]) -> None:
        super().__init__(inner.inner if isinstance(inner, WithCutoffs) else inner)
        earlier = inner.cutoffs if isinstance(inner, WithCutoffs) and is_multi_label(inner) else {}
        self.cutoffs: dict[int, float] = {**earlier, **cutoffs}
        self.decision = _decision(self.inner, self.cutoffs)

    def describe(self) -> Description:
        named = {self.labels[index]: cutoff for index, cutoff in sorted(self.cutoffs.items())}
        return replace(self.inner.describe(), cutoffs=named)


def is_multi_label(classifier: Classifier) -> bool:
    return isinstance(classifier.decision, Independent)


def scores_of(classifier: Classifier, logits: np.ndarray) -> np.ndarray:
    """Each label's probability, whatever the cut-offs are."""
    return sigmoid(logits) if is_multi_label(classifier) else probabilities(logits)


def by_index(cutoff: Cutoffs, labels: Sequence[str], flagging: Sequence[int]) -> dict[int, float]:
    """A lone number holds for each of `flagging`."""
    if isinstance(cutoff, Mapping):
        return {index_of(label, labels): float(value) for label, value in cutoff.items()}
    if not flagging:
        raise InputError(
            f"Say which label the cut-off is for, as in --cutoff '{labels[-1]}={cutoff}'. "
            f"The model has {', '.join(labels)}."
        )
    return dict.fromkeys(flagging, float(cutoff))


def _decision(classifier: Classifier, cutoffs: Mapping[int, float]) -> Decision:
    indices = range(len(classifier.labels))
    if isinstance(classifier.decision, Independent):
        own = classifier.decision.cutoffs or [DEFAULT_CUTOFF for _ in indices]
        return Independent(tuple(cutoffs.get(index, own[index]) for index in indices))
    if len(set(cutoffs.values())) != 1 or len(cutoffs) == len(indices):
        raise InputError(
            "This model picks one label for each text, so it takes one --cutoff: that of the label or labels that flag."
        )
    return Cutoff(tuple(sorted(cutoffs)), next(iter(cutoffs.values())))
