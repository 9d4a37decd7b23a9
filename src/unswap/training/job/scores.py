"""Measure a trained model class by class, and say whether it has learnt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import random_table

from unswap.core.classifier import Classifier
from unswap.training.job.rows import Row, count_shared, sample

FEWEST_TO_JUDGE = 20  # rows
FEWEST_OF_A_CLASS = 5  # rows that a class needs before missing all of them counts
SIGNIFICANCE = 0.05
SHUFFLES = 1000
ROUNDING = 1e-9
SAMPLE_OF_A_CLASS = 100  # training rows


@dataclass(frozen=True)
class Scores:
    labels: Sequence[str]
    confusion: np.ndarray  # rows by true class, columns by answer

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    def figures(self) -> dict[str, float]:
        """A class without rows has no recall, and one that is never the answer has no precision."""
        right = self.confusion.diagonal()
        figures = {"accuracy": float(right.sum() / self.rows)}
        for index, label in enumerate(self.labels):
            rows = self.confusion[index].sum()
            answers = self.confusion[:, index].sum()
            if rows:
                figures[f"recall/{label}"] = float(right[index] / rows)
            if answers:
                figures[f"precision/{label}"] = float(right[index] / answers)
        return figures

    def table(self) -> list[str]:
        figures = self.figures()
        width = max(map(len, ["Class", *self.labels]))
        lines = [f"{'Class':{width}}  {'Rows':>6}  {'Recall':>6}  Precision"]
        for label, rows in zip(self.labels, self.confusion.sum(1)):
            recall = _percent(figures.get(f"recall/{label}"))
            precision = _percent(figures.get(f"precision/{label}"))
            lines.append(f"{label:{width}}  {rows:6,}  {recall:>6}  {precision:>9}")
        return lines

    def can_judge(self) -> bool:
        classes = int(np.count_nonzero(self.confusion.sum(1)))
        return self.rows >= FEWEST_TO_JUDGE and classes > 1

    def beats_chance(self) -> bool:
        """Whether the classes' mean recall is above what the same answers get when they are shuffled."""
        sizes = self.confusion.sum(1)
        weights = 1 / sizes.clip(min=1)
        summed_recall = self.confusion.diagonal() @ weights
        shuffled = random_table(sizes, self.confusion.sum(0), seed=0)
        by_chance = np.array([shuffled.rvs().diagonal() @ weights for _ in range(SHUFFLES)])
        p_value = np.mean(by_chance >= summed_recall - ROUNDING)
        return bool(p_value < SIGNIFICANCE)


@dataclass(frozen=True)
class Assessment:
    metrics: dict[str, float]  # on the held-out rows; empty if there are none
    report: list[str]
    failure: str | None  # why the model has not learnt


def assess(
    classifier: Classifier, training_rows: Sequence[Row], held_out: Sequence[Row], robust_accuracy: float | None
) -> Assessment:
    """Where too few rows are held out to judge by, the model must at least have learnt its training rows."""
    scores = _measure(classifier, held_out or sample(training_rows))
    metrics = scores.figures() if held_out else {}
    accuracy = scores.figures()["accuracy"]
    if held_out:
        shared = count_shared(held_out, training_rows)  # a validation file is taken as it is
        which = f". {shared:,} of them were also trained on, so expect less." if shared else " that were not trained on"
        report = [f"Validation accuracy: {accuracy:.1%} of {scores.rows:,} rows{which}"]
    else:
        report = [f"Training accuracy: {accuracy:.1%} of {scores.rows:,} rows. None was held out, so expect less."]
    if robust_accuracy is not None:
        metrics["robust_accuracy"] = robust_accuracy
        report.append(f"Validation robust accuracy: {robust_accuracy:.1%}")
    report += scores.table()
    if held_out and not scores.can_judge():
        scores = _measure(classifier, sample(training_rows))
    if not scores.can_judge():
        report.append(f"To tell whether a model has learnt takes {FEWEST_TO_JUDGE} rows, of two classes or more.")
        return Assessment(metrics, report, None)
    return Assessment(metrics, report, _why_not_learnt(classifier, scores, training_rows))


def _measure(classifier: Classifier, rows: Sequence[Row]) -> Scores:
    answers = classifier.logits([row.text for row in rows]).argmax(1)
    classes = len(classifier.labels)
    confusion = np.zeros((classes, classes), int)
    for row, answer in zip(rows, answers):
        confusion[row.label, answer] += 1
    return Scores(classifier.labels, confusion)


def _why_not_learnt(classifier: Classifier, scores: Scores, training_rows: Sequence[Row]) -> str | None:
    """The evidence that the model ignores the text or a class, if there is any. `scores` must be able to judge."""
    answers = np.flatnonzero(scores.confusion.sum(0))
    if len(answers) == 1:
        return f"it answers {scores.labels[answers[0]]!r} for all {scores.rows:,} texts"
    if not scores.beats_chance():
        accuracy = scores.figures()["accuracy"]
        return f"its answers ({accuracy:.1%} right of {scores.rows:,}) are no better than ignoring the text"
    training_counts = Counter(row.label for row in training_rows)
    for index, label in enumerate(scores.labels):
        if scores.confusion[index, index] or not training_counts[index]:
            continue
        missed = scores.confusion[index].sum()
        if missed < FEWEST_OF_A_CLASS <= training_counts[index]:  # too few to tell, so ask about those it has seen
            own_rows = [row for row in training_rows if row.label == index]
            seen = _measure(classifier, sample(own_rows, SAMPLE_OF_A_CLASS))
            missed = 0 if seen.confusion[index, index] else seen.rows
        if missed >= FEWEST_OF_A_CLASS:
            return f"it misses all {missed:,} texts of the class {label!r} that it was given"
    return None


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
