"""Measure a trained model class by class, and say whether it has learnt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import random_table

from unswap.core.classifier import Classifier
from unswap.training.job.rows import Row, sample

FEWEST_TO_JUDGE = 20  # rows
FEWEST_OF_A_CLASS = 5  # rows that a class needs before missing all of them counts
SIGNIFICANCE = 0.05
SHUFFLES = 1000
ROUNDING = 1e-9
SAMPLE_OF_A_CLASS = 100  # training rows


@dataclass(frozen=True)
class ClassScores:
    labels: Sequence[str]
    confusion: np.ndarray  # rows by true class, columns by answer

    heading = "Class"

    @classmethod
    def measure(cls, classifier: Classifier, rows: Sequence[Row]) -> Self:
        answers = classifier.logits([row.text for row in rows]).argmax(1)
        classes = len(classifier.labels)
        confusion = np.zeros((classes, classes), int)
        truth = np.array([row.label for row in rows])
        np.add.at(confusion, (truth, answers), 1)
        return cls(classifier.labels, confusion)

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def sizes(self) -> np.ndarray:
        return self.confusion.sum(1)

    def figures(self) -> dict[str, float]:
        right = self.confusion.diagonal()
        return figures_of(self.labels, right.sum() / self.rows, right, self.sizes, self.confusion.sum(0))

    def can_judge(self) -> bool:
        classes = int(np.count_nonzero(self.sizes))
        return self.rows >= FEWEST_TO_JUDGE and classes > 1

    def remarks(self) -> list[str]:
        return []

    def why_not_learnt(self, classifier: Classifier, training_rows: Sequence[Row]) -> str | None:
        """The evidence that the model ignores the text or a class, if there is any. `can_judge` must hold."""
        answers = np.flatnonzero(self.confusion.sum(0))
        if len(answers) == 1:
            return f"it answers {self.labels[answers[0]]!r} for all {self.rows:,} texts"
        if not self._beats_chance():
            accuracy = self.figures()["accuracy"]
            return f"its answers ({accuracy:.1%} right of {self.rows:,}) are no better than ignoring the text"
        training_counts = Counter(row.label for row in training_rows)
        for index, label in enumerate(self.labels):
            if self.confusion[index, index] or not training_counts[index]:
                continue
            missed = self.confusion[index].sum()
            if missed < FEWEST_OF_A_CLASS <= training_counts[index]:  # too few to tell, so ask about those it has seen
                own_rows = [row for row in training_rows if row.label == index]
                seen = self.measure(classifier, sample(own_rows, SAMPLE_OF_A_CLASS))
                missed = 0 if seen.confusion[index, index] else seen.rows
            if missed >= FEWEST_OF_A_CLASS:
                return f"it misses all {missed:,} texts of the class {label!r} that it was given"
        return None

    def _beats_chance(self) -> bool:
        """Whether the classes' mean recall is above what the same answers get when they are shuffled."""
        weights = 1 / self.sizes.clip(min=1)
        summed_recall = self.confusion.diagonal() @ weights
        shuffled = random_table(self.sizes, self.confusion.sum(0), seed=0)
        by_chance = np.array([shuffled.rvs().diagonal() @ weights for _ in range(SHUFFLES)])
        p_value = np.mean(by_chance >= summed_recall - ROUNDING)
        return bool(p_value < SIGNIFICANCE)


def figures_of(
    labels: Sequence[str], accuracy: float, right: np.ndarray, rows: np.ndarray, answers: np.ndarray
) -> dict[str, float]:
    """From three counts for each label. One without rows has no recall, and one that is never given no precision."""
    figures = {"accuracy": float(accuracy)}
    for index, label in enumerate(labels):
        if rows[index]:
            figures[f"recall/{label}"] = float(right[index] / rows[index])
        if answers[index]:
            figures[f"precision/{label}"] = float(right[index] / answers[index])
    return figures
