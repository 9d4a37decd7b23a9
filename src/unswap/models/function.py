"""Any function from texts to scores or labels as a `Classifier`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from unswap.classifier import Description
from unswap.data.labels import spelled
from unswap.decision import Argmax
from unswap.errors import InputError
from unswap.text import Input, last_field

BATCH = 256


class FunctionClassifier:
    """`function` takes a list of texts and returns, for each, one of:

    a row of logits or probabilities; the probability of class 1; a label; or a mapping from label to score, also in
    the form of a text-classification pipeline. Without `labels`, they are learnt from its answers on `sample`, and
    from `hints` if those include every label that it answered with.
    """

    unknown = "[UNK]"
    decision = Argmax()
    bare = None

    def __init__(
        self,
        function: Callable[[list[Any]], Any],
        labels: Sequence[Any] | None = None,
        *,
        name: str | None = None,
        sample: Sequence[Input] = ("It was good.", "It was bad."),
        hints: Sequence[str] = (),
    ) -> None:
        self.function, self.name = function, name or getattr(function, "__qualname__", type(function).__name__)
        labels = getattr(function, "labels", None) if labels is None else labels
        self.labels = self._discover(sample, hints) if labels is None else [str(label) for label in labels]
        if len(self.labels) < 2:
            raise InputError(f"{self.name} shows only the label {self.labels}. Name all of its labels with --labels.")
        self._indices = {"false": 0, "true": 1} | {str(index): index for index in range(len(self.labels))}
        self._indices |= {spelled(label).casefold(): index for index, label in enumerate(self.labels)}

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        answers = [answer for at in range(0, len(texts), BATCH) for answer in self._call(texts[at : at + BATCH])]
        return np.array([self._logits(answer) for answer in answers]).reshape(len(texts), len(self.labels))

    fast_logits = logits

    def reach(self, text: Input) -> tuple[int, int]:
        return 0, len(last_field(text))

    def gradients(self) -> None:
        return None

    def truncates(self, text: Input) -> bool:
        return False

    def describe(self) -> Description:
        return Description(model=self.name, revision=None)

    def _call(self, texts: Sequence[Input]) -> list[Any]:
        answers = self.function(list(texts))
        answers = answers.tolist() if hasattr(answers, "tolist") else answers
        if not isinstance(answers, list | tuple) or len(answers) != len(texts):
            raise InputError(
                f"{self.name} must take a list of texts and return one answer for each, not {answers!r:.60}."
            )
        return [_plain(answer) for answer in answers]

    def _discover(self, sample: Sequence[Input], hints: Sequence[str]) -> list[str]:
        answers, failure = [], None
        for text in sample:
            try:
                answers += self._call([text])
            except InputError:
                raise
            except Exception as error:  # the audit will record this row
                failure = error
        if not answers:
            raise InputError(f"{self.name} raised {failure!r} on every text tried.")
        if isinstance(answers[0], list | float):
            return [str(index) for index in range(max(np.size(answers[0]), 2))]
        seen = {str(label) for answer in answers for label in (answer if isinstance(answer, dict) else [answer])}
        if {label.casefold() for label in seen} <= {hint.casefold() for hint in hints}:
            return sorted({hint.casefold(): hint for hint in hints}.values())
        return ["0", "1"] if seen <= {"0", "1", "False", "True"} else sorted(seen)

    def _logits(self, answer: Any) -> np.ndarray:
        if isinstance(answer, dict):
            scores = np.full(len(self.labels), (1 - sum(answer.values())) / max(len(self.labels) - len(answer), 1))
            scores[[self._index(label) for label in answer]] = list(answer.values())
        elif isinstance(answer, float):
            if answer < 0 or answer > 1:
                raise InputError(f"{self.name} returned {answer}. One number is a probability; give logits as a row.")
            scores = np.array([1 - answer, answer])
        elif isinstance(answer, list):
            scores = np.array(answer, float)
        else:
            scores = np.eye(len(self.labels))[self._index(answer)]
        if scores.shape != (len(self.labels),):
            raise InputError(
                f"{self.name} returned {scores.size} scores for a text, and has {len(self.labels)} labels."
            )
        if np.isnan(scores).any():
            raise ValueError("the scores are not numbers")
        if scores.min() >= 0 and abs(scores.sum() - 1) < 1e-2:
            return np.log(scores.clip(min=1e-300))
        return scores.clip(-1e30, 1e30)

    def _index(self, label: Any) -> int:
        if spelled(label).casefold() not in self._indices:
            raise InputError(f"{self.name} answered {label!r}, not one of {self.labels}. Name them all with --labels.")
        return self._indices[spelled(label).casefold()]


def _plain(answer: Any) -> Any:
    """One answer as a list, a float, a dict of scores or a label."""
    answer = answer.tolist() if hasattr(answer, "tolist") else answer
    if isinstance(answer, Mapping):
        return {answer["label"]: answer.get("score", 1.0)} if "label" in answer else dict(answer)
    if isinstance(answer, list | tuple):
        if answer and isinstance(answer[0], Mapping):
            return {entry["label"]: entry["score"] for entry in answer}
        return answer[0] if len(answer) == 1 else list(answer)
    return answer
