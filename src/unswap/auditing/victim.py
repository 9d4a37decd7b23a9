"""The model under audit, asked patiently and steadied if it is random."""

from collections.abc import Mapping, Sequence

import numpy as np

from unswap.core.classifier import Classifier
from unswap.core.decision import decide
from unswap.core.engine import Service, ServiceError
from unswap.core.goal import lead
from unswap.core.retries import Retrier
from unswap.core.text import Input
from unswap.core.time_limit import TimeLimit
from unswap.defenses.defended import preview_of
from unswap.models.averaged import Averaged

Prediction = np.ndarray | ServiceError  # logits, or the error that the model met

NOISE_TEXTS = 32
STEADY = 1e-3  # in logits; batch mates move a score by far less
TINY = 1e-9


class Victim:
    """Only code and services get a time limit, as a checkpoint cannot hang."""

    def __init__(self, classifier: Classifier, timeout: float | None, noise: float = 0.0) -> None:
        self.classifier: Classifier = Averaged(classifier, noise) if noise else classifier
        self.noise = noise
        self.description = self.classifier.describe()
        self.preview = preview_of(classifier)
        is_code = self.description.revision is None
        timed: list[Service] = [self.classifier.logits, self.classifier.fast_logits] if is_code else []
        if is_code and self.preview:
            timed.append(self.preview)
        self.retrier = Retrier(timed, TimeLimit(timeout), scoring=[self.classifier.logits])

    def predict(self, texts: Sequence[Input]) -> list[Prediction]:
        return self.retrier.each(self.classifier.logits, texts)

    def label_of(self, prediction: Prediction) -> int | None:
        """None if the model failed."""
        return None if isinstance(prediction, ServiceError) else int(decide(self.classifier.decision, prediction))

    def measure_noise(self, answered: Mapping[Input, Prediction]) -> float:
        """How much a margin differs when these texts are asked again, as a share of its size. 0 if it does not."""
        texts = [text for text, answer in answered.items() if not isinstance(answer, ServiceError)][:NOISE_TEXTS]
        pairs = [
            np.array([answered[text], again])
            for text, again in zip(texts, self.predict(texts))
            if not isinstance(again, ServiceError)
        ]
        if all(np.allclose(first, second, rtol=STEADY, atol=STEADY) for first, second in pairs):
            return 0.0
        decision = self.classifier.decision
        margins = np.array([lead(decision, pair, int(decide(decision, pair[0]))) for pair in pairs])
        deviation = margins.var(1, ddof=1).mean() ** 0.5
        typical = max(np.abs(margins).mean(), TINY)
        return max(float(deviation / typical), TINY)  # never 0, as its scores did differ
