"""A classifier that stands in front of another, and leaves to it whatever it does not change."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from unswap.core.classifier import Classifier, Description, Drafts, Gradients
from unswap.core.text import Input


class Wrapper:
    def __init__(self, inner: Classifier) -> None:
        self.inner = inner
        self.labels = inner.labels
        self.decision = inner.decision
        self.unknown = inner.unknown
        self.bare = inner.bare

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self.inner.logits(texts)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self.inner.fast_logits(texts)

    def gradients(self) -> Gradients | None:
        return self.inner.gradients()

    def drafts(self) -> Drafts | None:
        return self.inner.drafts()

    def visible_span(self, text: Input) -> tuple[int, int]:
        return self.inner.visible_span(text)

    def truncates(self, text: Input) -> bool:
        return self.inner.truncates(text)

    def describe(self) -> Description:
        return self.inner.describe()

    def with_options(self, *, precision: str | None = None, labels: Sequence[str] | None = None) -> Classifier:
        changed = copy(self)
        changed.inner = self.inner.with_options(precision=precision, labels=labels)
        changed.labels = changed.inner.labels
        return changed


def innermost(classifier: Classifier) -> Classifier:
    """The model itself, with no defense, cut-off or other wrapper."""
    while isinstance(classifier, Wrapper):
        classifier = classifier.inner
    return classifier
