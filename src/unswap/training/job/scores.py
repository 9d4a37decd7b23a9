"""Report on a trained model: its figures, and whether it has learnt."""

from collections.abc import Sequence
from dataclasses import dataclass

from unswap.core.classifier import Classifier
from unswap.training.job.class_scores import FEWEST_TO_JUDGE, ClassScores
from unswap.training.job.label_scores import LabelScores
from unswap.training.job.rows import Row, count_shared, sample


@dataclass(frozen=True)
class Assessment:
    metrics: dict[str, float]  # on the held-out rows; empty if there are none
    report: list[str]
    failure: str | None  # why the model has not learnt


def assess(
    classifier: Classifier, training_rows: Sequence[Row], held_out: Sequence[Row], robust_accuracy: float | None
) -> Assessment:
    """Where too few rows are held out to judge by, the model must at least have learnt its training rows."""
    kind = ClassScores if isinstance(training_rows[0].label, int) else LabelScores
    scores = kind.measure(classifier, held_out or sample(training_rows))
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
    report += _table(scores) + scores.remarks()
    if held_out and not scores.can_judge():
        scores = kind.measure(classifier, sample(training_rows))
    if not scores.can_judge():
        report.append(f"To tell whether a model has learnt takes {FEWEST_TO_JUDGE} rows, of two classes or more.")
        return Assessment(metrics, report, None)
    return Assessment(metrics, report, scores.why_not_learnt(classifier, training_rows))


def _table(scores: ClassScores | LabelScores) -> list[str]:
    figures = scores.figures()
    width = max(map(len, [scores.heading, *scores.labels]))
    lines = [f"{scores.heading:{width}}  {'Rows':>6}  {'Recall':>6}  Precision"]
    for label, rows in zip(scores.labels, scores.sizes):
        recall = _percent(figures.get(f"recall/{label}"))
        precision = _percent(figures.get(f"precision/{label}"))
        lines.append(f"{label:{width}}  {rows:6,}  {recall:>6}  {precision:>9}")
    return lines


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
