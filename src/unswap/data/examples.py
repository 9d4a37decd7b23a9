"""Draw labelled examples from a table, in one pass and in memory that depends only on how many are drawn."""

import hashlib
import heapq
import json
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from unswap.data.labels import match_labels, missing_labels, spelled
from unswap.data.layout import Layout
from unswap.data.table import Table, read_table
from unswap.errors import InputError
from unswap.text import Input, check_text


@dataclass(frozen=True)
class Example:
    row: int
    text: Input
    label: str  # as the file spells it; empty if the file has no labels


@dataclass
class Examples:
    table: Table
    label_map: Mapping[Any, Any]
    drawn: list[Example] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # of each label, over the whole table
    left_out: Counter[str] = field(default_factory=Counter)  # of each spelling of "no label"

    @property
    def unlabelled(self) -> int:
        return self.left_out.total()

    def indices(self, labels: Sequence[str]) -> list[int]:
        """Each drawn example's label as an index into a model's `labels`."""
        # Rows that a model has a label for must not be dropped on a guess.
        classes = {spelled(label).casefold() for label in labels}
        if "-1" in self.left_out and len(labels) == 3 and set(self.counts) == {"0", "1"}:
            classes.add("-1")
        self._require_meaning(classes)
        matched = match_labels(self.counts, labels, self.label_map, self.table.label_names)
        return [matched[example.label] for example in self.drawn]

    def digest(self) -> str:
        """The same for the same examples, in whichever format they were saved."""
        content = json.dumps([(example.row, example.text, example.label) for example in self.drawn])
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def __str__(self) -> str:
        left_out = f"; {self.unlabelled:,} unlabelled left out" if self.unlabelled else ""
        labels = "" if self.table.columns.label else ", no labels"
        return f"{self.table.name}: {self.table.columns}{labels}; {len(self.drawn):,} rows used{left_out}"

    def _require_meaning(self, classes: set[str]) -> None:
        mapped = {spelled(value).casefold() for value in self.label_map}
        for value in self.left_out:
            if value.casefold() in classes - mapped:
                raise InputError(
                    f"The label {value} could be a class or mean unlabelled. Say which: "
                    f"--label-map='{value}=NAME' for a class, or --label-map='{value}=' to leave those rows out."
                )

    def _scan(self) -> Iterator[Example]:
        columns, missing = self.table.columns, missing_labels(self.label_map)
        spell = lru_cache(1024, typed=True)(spelled)  # a million rows hold a handful of labels
        for number, row in enumerate(self.table.rows):
            label = ""
            if columns.label:
                value = row.get(columns.label)
                label = spell(value) if isinstance(value, str | int) else spelled(value)
                if label.casefold() in missing:
                    self.left_out[label] += 1
                    continue
                self.counts[label] += 1
            text = columns.input(row)
            check_text(text, f"Row {number}")
            yield Example(number, text, label)


def read_examples(
    source: Any,
    layout: Layout | None = None,
    *,
    n: int | None = None,
    seed: int = 0,
    label_map: Mapping[Any, Any] | None = None,
    wanted: Callable[[str], bool] = lambda label: True,
) -> Examples:
    """A seeded sample of `n` labelled rows, or all of them, in the table's order. A larger sample holds a smaller."""
    if n is not None and n < 1:
        raise InputError(f"The sample size must be at least 1, not {n}.")
    examples = Examples(source if isinstance(source, Table) else read_table(source, layout), label_map or {})
    rows = (example for example in examples._scan() if wanted(example.label))
    draw = random.Random(seed).random
    drawn = rows if n is None else heapq.nsmallest(n, rows, key=lambda _: draw())
    examples.drawn = sorted(drawn, key=lambda example: example.row)
    if set(examples.counts) == {"1"}:
        examples._require_meaning({"-1"})
    if examples.table.columns.label and not examples.counts:
        raise InputError(f"No row of {examples.table.name} has a label. Use --label-column none to go without.")
    return examples
