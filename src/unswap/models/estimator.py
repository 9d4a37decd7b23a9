"""A scikit-learn estimator as a `Classifier`. Its `predict` has the last word, and its scores steer the search."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np

from unswap.core.classifier import Description
from unswap.core.decision import Argmax, Cutoff, Decision, Independent
from unswap.core.text import Input, last_field
from unswap.errors import InputError
from unswap.models.answers import with_flags, with_winner
from unswap.models.independent import log_odds
from unswap.models.options import LoadOptions

PROBE = "It was good."


class _Estimator:
    """`estimator` takes raw texts, as a pipeline that starts with a vectorizer does."""

    unknown = "[UNK]"
    bare = None

    def __init__(self, estimator: Any, labels: Sequence[Any] | None = None, *, name: str | None = None) -> None:
        self.estimator = estimator
        self.name = name or type(estimator).__name__
        self.classes = self._classes()
        self.labels = [str(label) for label in (self.classes if labels is None else labels)]
        if len(self.labels) != len(self.classes):
            raise InputError(f"--labels has {len(self.labels)} names for {len(self.classes)} classes.")
        self._method = _deciding_method(estimator, _final_step(estimator))

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._logits(list(texts)) if len(texts) else np.zeros((0, len(self.labels)))

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self.logits(texts)

    def gradients(self) -> None:
        return None

    def drafts(self) -> None:
        return None

    def visible_span(self, text: Input) -> tuple[int, int]:
        return 0, len(last_field(text))

    def truncates(self, text: Input) -> bool:
        return False

    def describe(self) -> Description:
        return Description(model=self.name, revision=None)

    def with_options(self, *, precision: str | None = None, labels: Sequence[Any] | None = None) -> Self:
        return type(self)(self.estimator, labels or self.labels, name=self.name)

    def _classes(self) -> list[Any]:
        return list(self.estimator.classes_)

    def _logits(self, texts: list[Input]) -> np.ndarray:
        raise NotImplementedError


class EstimatorClassifier(_Estimator):
    """It picks one class for each text."""

    def __init__(self, estimator: Any, labels: Sequence[Any] | None = None, *, name: str | None = None) -> None:
        super().__init__(estimator, labels, name=name)
        final = _final_step(estimator)
        self._threshold = _threshold_of(final) if len(self.classes) == 2 else None
        positive_label = getattr(final, "pos_label", None)
        self._positive = self.classes.index(positive_label) if positive_label in self.classes else 1
        self.decision: Decision = Argmax()
        if self._method == "predict_proba" and self._threshold and 0 < self._threshold < 1:
            self.decision = Cutoff((self._positive,), self._threshold)

    def _logits(self, texts: list[Input]) -> np.ndarray:
        predicted = _dense(self.estimator.predict(texts))
        if predicted.shape == (len(texts), 1):  # CatBoost answers with a column
            predicted = predicted[:, 0]
        if predicted.ndim != 1:
            raise InputError(
                f"{self.name} gives a text several labels. Wrap it in a function, with --output independent."
            )
        winners = [self.classes.index(label) for label in predicted]
        scores = self._scores(texts, winners)
        return np.array([with_winner(row, winner, self.decision) for row, winner in zip(scores, winners)])

    def _scores(self, texts: list[Input], winners: list[int]) -> np.ndarray:
        if self._method == "predict_proba":
            return np.log(np.asarray(self.estimator.predict_proba(texts), float).clip(min=1e-300))
        if self._method == "decision_function":
            scores = np.asarray(self.estimator.decision_function(texts), float)
            if scores.ndim == 1:
                scores = scores - self._boundary()
                return np.column_stack([-scores, scores]) / 2
            if scores.shape[1] == len(self.classes):  # an SVC can give a column for each pair of classes
                return scores
        return np.log(np.eye(len(self.classes))[winners].clip(min=1e-300))

    def _boundary(self) -> float:
        """The value of `decision_function`, which grows with class 1, at which the answer changes."""
        if self._threshold is None:
            return 0.0
        return self._threshold if self._positive == 1 else -self._threshold


class MultiLabelEstimator(_Estimator):
    """It was fitted on a column of 0 and 1 for each label. It keeps no names for them, so they are numbered."""

    decision = Independent()

    def _classes(self) -> list[Any]:
        for own in self.estimator.classes_:
            if np.ndim(own) and not set(own) <= {0, 1}:
                raise InputError(
                    f"{self.name} answers several questions about a text, and not each with 0 or 1. "
                    "Wrap it in a function from texts to the label that you act on."
                )
        return list(range(len(self.estimator.classes_)))

    def _logits(self, texts: list[Input]) -> np.ndarray:
        flags = _dense(self.estimator.predict(texts)).astype(bool)
        if self._method == "predict_proba":
            scores = log_odds(self._probabilities(texts))
        elif self._method == "decision_function":
            scores = _dense(self.estimator.decision_function(texts)).astype(float)
        else:
            scores = log_odds(flags.astype(float))
        return with_flags(scores, flags)

    def _probabilities(self, texts: list[Input]) -> np.ndarray:
        found = self.estimator.predict_proba(texts)
        if not isinstance(found, list):
            return _dense(found).astype(float)
        # A table for each label. One that no training row had, or that all had, has a single column.
        columns = [table[:, np.equal(own, 1)].sum(1) for table, own in zip(found, self.estimator.classes_)]
        return np.column_stack(columns).astype(float)


def open_estimator(model: Any, options: LoadOptions) -> EstimatorClassifier | MultiLabelEstimator | None:
    if not hasattr(model, "predict"):
        return None
    if hasattr(model, "classes_"):
        kind = MultiLabelEstimator if _is_multi_label(model) else EstimatorClassifier
        return kind(model, name=options.name)
    if hasattr(model, "fit") and not callable(model):
        raise InputError(
            f"This {type(model).__name__} has no classes, so it is not fitted or is no classifier. "
            "Fit it, or wrap it in a function from texts to the label that you act on."
        )
    return None


def _is_multi_label(estimator: Any) -> bool:
    """Some kinds list the classes of each label. Others number their labels, and only an answer's shape tells."""
    classes = list(estimator.classes_)
    if any(map(np.ndim, classes)):
        return True
    if classes == list(range(len(classes))):
        with suppress(Exception):  # it may take only pairs
            return _dense(estimator.predict([PROBE])).shape == (1, len(classes))
    return False


def _dense(values: Any) -> np.ndarray:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)


def _final_step(estimator: Any) -> Any:
    """The estimator that makes the decision, inside any pipelines and parameter searches."""
    if hasattr(estimator, "steps"):
        return _final_step(estimator.steps[-1][1])
    if hasattr(estimator, "best_estimator_"):
        return _final_step(estimator.best_estimator_)
    return estimator


def _threshold_of(final: Any) -> float | None:
    threshold = getattr(final, "best_threshold_", getattr(final, "threshold", None))
    return float(threshold) if isinstance(threshold, int | float | np.floating) else None


def _deciding_method(estimator: Any, final: Any) -> str:
    """The scores that `predict` follows. An SVC's probabilities are fitted afterwards, and can disagree with it."""
    follows_margin = getattr(final, "response_method", None) == "decision_function" or hasattr(final, "support_")
    order = ["decision_function", "predict_proba"] if follows_margin else ["predict_proba", "decision_function"]
    return next((method for method in order if hasattr(estimator, method)), "predict")
