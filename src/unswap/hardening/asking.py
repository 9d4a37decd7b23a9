"""The ways in which hardening asks a model: once for each text, and patiently."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from unswap.auditing.victim import Prediction, Victim
from unswap.core.classifier import Classifier
from unswap.core.engine import ServiceError
from unswap.core.retries import PassingError
from unswap.core.text import Input, last_field, with_last_field
from unswap.core.wrapper import Wrapper
from unswap.errors import RunError, excerpt
from unswap.results.settings import digest

ALTERED_TEXTS = 8
DECIMALS = 3  # of a logit


class Remembered(Wrapper):
    """It asks about each text once. Fitting and trying the candidates come back to the same texts many times."""

    def __init__(self, inner: Classifier) -> None:
        super().__init__(inner)
        self._exact: dict[Input, np.ndarray] = {}
        self._fast: dict[Input, np.ndarray] = {}

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._recall(texts, self.inner.logits, self._exact)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._recall(texts, self.inner.fast_logits, self._fast)

    def _recall(self, texts: Sequence[Input], ask: Callable[[Any], np.ndarray], memory: dict[Input, Any]) -> np.ndarray:
        missing = [text for text in dict.fromkeys(texts) if text not in memory]
        if missing:
            memory.update(zip(missing, ask(missing)))
        return np.array([memory[text] for text in texts]).reshape(len(texts), len(self.labels))


class Patient(Wrapper):
    """For fitting, which calls the model directly. A failure is tried again, as in an audit.

    A text that the model always fails on gets logits of 0. That can mislead a fit, but not the measure of its cost.
    """

    def __init__(self, inner: Classifier, timeout: float | None, announce: Callable[[str], None]) -> None:
        super().__init__(inner)
        self._retrier = Victim(inner, timeout).retrier
        self._announce = announce
        self._has_failed = False

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._ask(texts, self.inner.logits)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._ask(texts, self.inner.fast_logits)

    def _ask(self, texts: Sequence[Input], service: Callable[[Any], np.ndarray]) -> np.ndarray:
        logits = np.zeros((len(texts), len(self.labels)))
        for place, answer in enumerate(self._retrier.each(service, texts)):
            check_in_order(answer)
            if not isinstance(answer, ServiceError):
                logits[place] = answer
            elif not self._has_failed:
                self._has_failed = True
                self._announce(f"The model fails on some texts, such as {excerpt(texts[place])} ({answer}). Going on.")
        return logits


def check_in_order(answer: Prediction) -> None:
    """An outage says nothing about a text."""
    if isinstance(answer, PassingError):
        raise RunError(f"The model is out of order ({answer}). Run the same command once it is back.")


def fingerprint(model: Classifier, texts: Sequence[Input], timeout: float | None) -> str:
    """Code has no revision, so it is known by its answers: to `texts`, and to a few of them spaced out or doubled."""
    description = model.describe()
    known: list[Any] = [description.model, description.revision, description.cutoffs, list(model.labels)]
    if description.revision is None:
        altered = [with_last_field(text, " ".join(last_field(text))) for text in texts[:ALTERED_TEXTS]]
        altered += [with_last_field(text, last_field(text) * 2) for text in texts[:ALTERED_TEXTS]]
        answers = Victim(model, timeout).predict([*texts, *altered])
        known += [None if isinstance(own, ServiceError) else own.round(DECIMALS).tolist() for own in answers]
    return digest(known)
