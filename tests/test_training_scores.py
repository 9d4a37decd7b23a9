from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from unswap.training.job.rows import Row, split
from unswap.training.job.scores import assess


def rows_of(*sizes, prefix="seen"):
    return [Row(f"{prefix} {label} {number}", label) for label, size in enumerate(sizes) for number in range(size)]


def classifier(answer):
    """`answer` gets a text's true class and its number."""

    def logits(texts):
        return np.eye(3)[[answer(*map(int, text.split()[1:])) for text in texts]]

    return SimpleNamespace(labels=["ham", "spam", "scam"], logits=logits)


@pytest.mark.parametrize(
    "sizes, share, expected",
    [
        ((60, 39), None, {}),
        ((150, 50), None, {0: 30, 1: 10}),
        ((1800, 200, 1), None, {0: 180, 1: 20}),
        ((30_000, 10_000), None, {0: 1500, 1: 500}),
        ((1800, 200), 0, {}),
        ((8, 4, 1), 0.5, {0: 4, 1: 2}),
    ],
)
def test_each_class_gives_its_share_of_held_out_rows(sizes, share, expected):
    rows = rows_of(*sizes)
    kept, held_out = split(rows, [], share, 0)
    assert Counter(row.label for row in held_out) == expected
    assert sorted(kept + held_out) == sorted(rows)


def test_no_text_is_on_both_sides():
    rows = rows_of(100, 100)
    copies = [Row(f" {row.text.upper()}", 1 - row.label) for row in rows[::2]]
    kept, held_out = split(rows + copies, rows[:50], None, 0)
    assert len(held_out) == 40
    assert not {row.text.strip().lower() for row in kept} & {row.text.strip().lower() for row in held_out}
    assert split(rows, [], None, 0) == split(rows, [], None, 0) != split(rows, [], None, 1)


@pytest.mark.parametrize(
    "answer, held_out, failure",
    [
        (lambda label, number: 0, (90, 10, 10), "answers 'ham' for all 110"),
        (lambda label, number: number % 3, (90, 30, 30), "no better than ignoring the text"),
        (lambda label, number: (label + 1) % 3, (90, 30, 30), "no better than ignoring the text"),
        (lambda label, number: label % 2, (90, 30, 30), "all 30 texts of the class 'scam'"),
        (lambda label, number: label % 2, (90, 30, 1), "all 20 texts of the class 'scam'"),
        (lambda label, number: 0, (), "answers 'ham' for all 220"),
        (lambda label, number: 0, (50,), "answers 'ham' for all 220"),
        (lambda label, number: label, (50,), None),
        (lambda label, number: label if number else 0, (90, 30, 1), None),
        (lambda label, number: label if number % 2 else 0, (900, 30, 30), None),
    ],
)
def test_the_verdict(answer, held_out, failure):
    result = assess(classifier(answer), rows_of(100, 100, 20), rows_of(*held_out, prefix="new"), None)
    assert failure in result.failure if failure else result.failure is None


def test_recall_and_precision():
    model = classifier(lambda label, number: label if number % 4 else 0)
    result = assess(model, rows_of(50, 50), rows_of(30, 40, prefix="new"), None)
    assert result.metrics == {
        "accuracy": 60 / 70,
        "recall/ham": 1,
        "precision/ham": 0.75,
        "recall/spam": 0.75,
        "precision/spam": 1,
    }
    assert result.report[-2].split() == ["spam", "40", "75.0%", "100.0%"]


def test_validation_rows_that_were_trained_on_are_counted():
    model = classifier(lambda label, number: label)
    result = assess(model, rows_of(50, 50), rows_of(5, 5) + rows_of(20, 20, prefix="new"), None)
    assert "of 50 rows. 10 of them were also trained on" in result.report[0]


def test_training_rows_give_no_validation_figure():
    result = assess(classifier(lambda label, number: 0), rows_of(3, 3), [], None)
    assert result.metrics == {}
    assert result.failure is None
    assert result.report[0].startswith("Training accuracy: 50.0%")
    assert "takes 20 rows" in result.report[-1]
