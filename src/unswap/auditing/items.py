"""Choose the examples of an audit, and settle their labels."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from unswap.auditing.trial import BLOCK, RECHECKED, Item, Prediction, predict
from unswap.classifier import Classifier
from unswap.data.examples import Examples, read_examples
from unswap.data.labels import check_label_order, match_labels
from unswap.data.table import Table
from unswap.errors import InputError, RunError


def draw(
    table: Table,
    classifier: Classifier,
    classes: set[int],
    n: int | None,
    seed: int,
    label_map: Mapping[Any, Any] | None,
) -> Examples:
    """A sample of the rows whose label is one of `classes`."""

    @cache
    def wanted(label: str) -> bool:
        if not label or len(classes) == len(classifier.labels):
            return True
        return match_labels([label], classifier.labels, label_map, table.label_names)[label] in classes

    return read_examples(table, n=n, seed=seed, label_map=label_map, wanted=wanted)


def label(examples: Examples, classifier: Classifier, classes: set[int]) -> tuple[list[Item], dict[int, Prediction]]:
    """The items to attack and the model's clean answers. Without labels, its own predictions are the truth."""
    drawn, labelled = examples.drawn, bool(examples.table.columns.label)
    truth = examples.indices(classifier.labels) if labelled else []
    answers = predict(classifier, [example.text for example in drawn])
    good = [index for index, answer in enumerate(answers) if not isinstance(answer, str)]
    if drawn and not good:
        raise RunError(f"The model raised on every text. The first error: {answers[0]}")
    predicted = [min(classes) if isinstance(answer, str) else int(answer.argmax()) for answer in answers]
    if labelled and good and not examples.label_map:
        columns = truth, predicted, [example.label for example in drawn]
        right, guessed, raw = ([column[index] for index in good] for column in columns)
        check_label_order(right, guessed, classifier.labels, raw)  # type: ignore[arg-type]
    kept = [(example, index) for example, index in zip(drawn, truth or predicted) if index in classes]
    items = [Item(e.row, e.text, index, place % BLOCK < RECHECKED) for place, (e, index) in enumerate(kept)]
    if not items:
        raise InputError(f"No row has the label {' or '.join(classifier.labels[index] for index in sorted(classes))}.")
    return items, {example.row: answer for example, answer in zip(drawn, answers)}
