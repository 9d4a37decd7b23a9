"""The ways in which hardening asks a model: once for each text, and patiently."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from unswap.auditing.victim import Victim
from unswap.core.classifier import Classifier
from unswap.core.engine import ServiceError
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
    """For fitting, which calls the model directly: a failure is tried again, and one that lasts ends the run."""

    def __init__(self, inner: Classifier, timeout: float | None) -> None:
        super().__init__(inner)
        self._retrier = Victim(inner, timeout).retrier

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._ask(texts, self.inner.logits)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._ask(texts, self.inner.fast_logits)

    def _ask(self, texts: Sequence[Input], service: Callable[[Any], np.ndarray]) -> np.ndarray:
        answers = self._retrier.each(service, texts)
        for text, answer in zip(texts, answers):
            if isinstance(answer, ServiceError):
                raise RunError(f"No defense could be fitted, as the model failed on {excerpt(text)} ({answer}).")
        return np.array(answers).reshape(len(texts), len(self.labels))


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
