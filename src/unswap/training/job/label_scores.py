"""Measure a trained multi-label model label by label, and say whether it has learnt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from unswap.core.classifier import Classifier
from unswap.training.job.class_scores import (
    FEWEST_OF_A_CLASS,
    FEWEST_TO_JUDGE,
    ROUNDING,
    SHUFFLES,
    SIGNIFICANCE,
    figures_of,
)
from unswap.training.job.rows import Row


@dataclass(frozen=True)
class LabelScores:
    labels: Sequence[str]
    truth: np.ndarray  # (rows, labels): whether the row has the label
    answers: np.ndarray

    heading = "Label"

    @classmethod
    def measure(cls, classifier: Classifier, rows: Sequence[Row]) -> Self:
        standings = classifier.decision.standings(classifier.logits([row.text for row in rows]))
        return cls(classifier.labels, np.array([row.label for row in rows], bool), standings > 0)

    @property
    def rows(self) -> int:
        return len(self.truth)

    @property
    def sizes(self) -> np.ndarray:
        return self.truth.sum(0)

    def figures(self) -> dict[str, float]:
        accuracy = (self.truth == self.answers).all(1).mean()
        return figures_of(self.labels, accuracy, self._right, self.sizes, self.answers.sum(0))

    def can_judge(self) -> bool:
        rows_differ = bool((self.truth != self.truth[0]).any())
        return self.rows >= FEWEST_TO_JUDGE and rows_differ

    def remarks(self) -> list[str]:
        """A rare label can stay below a half on every text, and still rank them well. So that is no failure."""
        remarks = ["Accuracy counts the rows that get every label right."]
        is_missed = (self._right == 0) & (self.sizes >= FEWEST_OF_A_CLASS)
        missed = [repr(label) for label, own in zip(self.labels, is_missed) if own]
        if missed:
            remarks.append(f"It misses every text of {', '.join(missed)}. Add such rows, or deploy a lower --cutoff.")
        return remarks

    def why_not_learnt(self, classifier: Classifier, training_rows: Sequence[Row]) -> str | None:
        if (self.answers == self.answers[0]).all():
            given = [repr(label) for label, is_given in zip(self.labels, self.answers[0]) if is_given]
            return f"it answers {' and '.join(given) or 'no label'} for all {self.rows:,} texts"
        if not self._beats_chance():
            return f"its answers on {self.rows:,} texts are no better than ignoring the text"
        return None

    @property
    def _right(self) -> np.ndarray:
        return (self.truth & self.answers).sum(0)

    def _beats_chance(self) -> bool:
        """Whether the labels' mean recall is above what the same answers get when the rows are shuffled."""
        weights = self.truth / self.sizes.clip(min=1)
        summed_recall = (weights * self.answers).sum()
        rng = np.random.default_rng(0)
        by_chance = np.array([(weights * rng.permutation(self.answers)).sum() for _ in range(SHUFFLES)])
        p_value = np.mean(by_chance >= summed_recall - ROUNDING)
        return bool(p_value < SIGNIFICANCE)
