"""Read a file's rows with the labels that an audit would give them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from unswap.auditing.sample import draw, true_indices
from unswap.auditing.victim import Victim
from unswap.data.examples import Examples, read_examples
from unswap.data.table import Table
from unswap.models.guard import Guard

MOST_UNLABELLED = 5000  # rows, as the model must label each
ROWS_TO_CHECK_ORDER = 32


def read_labelled(
    table: Table, victim: Victim, guard: Guard | None, *, seed: int, label_map: Mapping[Any, Any] | None
) -> Examples:
    """Every example has its `label_index`. Where the file has no labels, that is the model's own answer."""
    labels = victim.classifier.labels
    if not table.columns.label:
        examples = read_examples(table, n=MOST_UNLABELLED, seed=seed)
        sample = draw(examples, victim, set(range(len(labels))), None, guard)
        answered = [example for example in sample.attacked if victim.label_of(sample.clean[example.row]) is not None]
        return replace(examples, drawn=answered)

    examples = read_examples(table, seed=seed, label_map=label_map)
    indices = true_indices(examples, labels, guard)
    # Drawing a sample stops at labels that are in another order than the model's.
    attacked = set(indices) if guard is None else {max(indices)}
    draw(examples, victim, attacked, ROWS_TO_CHECK_ORDER, guard)
    return replace(examples, drawn=[replace(row, label_index=index) for row, index in zip(examples.drawn, indices)])
