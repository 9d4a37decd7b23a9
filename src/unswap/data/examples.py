"""Draw labelled examples from a table, in one pass and in memory that depends only on how many are drawn."""

import hashlib
import heapq
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from unswap.core.text import Input, check_text
from unswap.data.cells import is_number
from unswap.data.classes import classes_of
from unswap.data.label_cells import ColumnForEach, OneColumn, label_reader
from unswap.data.labels import match_labels, missing_labels, renamings, spelled
from unswap.data.layout import Layout
from unswap.data.lists import surely_lists
from unswap.data.table import Table, read_table
from unswap.errors import InputError, excerpt

MAX_LABELS = 10_000  # when each label gets a sample of its own


@dataclass(frozen=True)
class Example:
    row: int
    text: Input
    label: str  # as the file spells it, or "toxic|insult" from a column for each; empty if the file has no labels
    priority: float = field(default=0.0, compare=False)  # random; a sample holds the rows with the lowest
    label_index: int = -1  # among a model's labels, once they have been matched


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

    @property
    def column_names(self) -> list[str]:
        """The file's labels, if it has a column for each."""
        return list(self._reader.names.values()) if isinstance(self._reader, ColumnForEach) else []

    @cached_property
    def has_label_sets(self) -> bool:
        """Whether a row may have several labels, or none."""
        renamed = renamings(self.label_map)
        unmapped = [value for value in self.counts if value.casefold() not in renamed]
        return self._reader.lists_labels or surely_lists(unmapped)

    def indices(self, labels: Sequence[str]) -> list[int]:
        """Each drawn example's label as an index into a model's `labels`."""
        self._refuse_column_for_each()
        self.require_meaning_of_left_out(labels, classes=len(labels))
        matched = match_labels(self.counts, labels, self.label_map, self.table.label_names)
        return [matched[example.label] for example in self.drawn]

    def classes(self) -> list[str]:
        """The classes, in order, of a new model that is to learn these labels.

        >>> read_examples([("win cash", "spam"), ("see you", "ham")]).classes()
        ['ham', 'spam']
        """
        self._refuse_column_for_each()
        self._require_meaning(self._possible_classes())
        if self.table.label_names and not self.label_map:
            return list(self.table.label_names)
        classes = classes_of(self.counts, self.label_map)
        if len(classes) < 2:
            raise InputError(f"Training needs at least two labels, and {self.table.name} has only {classes}.")
        return classes

    def require_meaning_of_left_out(self, labels: Sequence[str], *, classes: int) -> None:
        """Ask about unlabelled rows that may have one of `labels`, or be one of that many `classes`."""
        names = {spelled(label).casefold() for label in labels}
        self._require_meaning(value for value in self.left_out if value.casefold() in names)
        renamed = renamings(self.label_map)
        present = {renamed.get(value.casefold(), value).casefold() for value in self.counts}
        if len(present) < classes:  # the rows left out may be the class that is absent
            self._require_meaning(self._possible_classes())

    def require_meaning_of_empty(self, harmless: str) -> None:
        """Ask about empty cells, in a file that has no other way to say that no label applies."""
        if self.left_out[""] and "" not in renamings(self.label_map):
            raise InputError(
                f"An empty label, which {self.left_out['']:,} rows have, could mean that none applies or that the row "
                f"was not looked at. Say which: --label-map='={harmless}', or --label-map='=' to leave those rows out."
            )

    def digest(self) -> str:
        """The same for the same examples, in whichever format they were saved."""
        content = json.dumps([(example.row, example.text, example.label) for example in self.drawn])
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def __str__(self) -> str:
        left_out = f"; {self.unlabelled:,} unlabelled left out" if self.unlabelled else ""
        labels = "" if self.table.columns.label else ", no labels"
        blank = len([example for example in self.drawn if not "".join(example.text).strip()])
        empty = f" ({blank:,} with an empty text)" if blank else ""
        return f"{self.table}{labels}; {len(self.drawn):,} rows used{empty}{left_out}"

    @cached_property
    def _reader(self) -> OneColumn | ColumnForEach:
        return label_reader(self.table, self.label_map)

    def _refuse_column_for_each(self) -> None:
        if self.column_names:
            raise InputError(
                f"{self.table.name} has a column for each of {', '.join(map(repr, self.column_names))}, and this "
                "needs one class for each text. Name the column that holds it with --label-column."
            )

    def _possible_classes(self) -> list[str]:
        """The spellings of "no label" that look like the other labels: -1 among numbers, or NA among words."""
        if self.table.label_names:  # the data set has listed its classes
            return []
        numbers = all(map(is_number, self.counts))
        return [value for value in self.left_out if value and value[0] != "#" and is_number(value) == numbers]

    def _require_meaning(self, values: Iterable[str]) -> None:
        """Rows that may be a class must not be dropped on a guess."""
        mapped = renamings(self.label_map)
        for value in values:
            if value.casefold() not in mapped:
                raise InputError(
                    f"The label {value} could be a class or mean unlabelled. Say which: "
                    f"--label-map='{value}=NAME' for a class, or --label-map='{value}=' to leave those rows out."
                )

    def _scan(self, seed: int) -> Iterator[Example]:
        draw = random.Random(seed).random
        columns = self.table.columns
        missing = missing_labels(self.label_map)
        for number, row in enumerate(self.table.rows):
            label = ""
            if columns.label:
                label = self._reader.label_of(row, number)
                if label.casefold() in missing:
                    self.left_out[label] += 1
                    continue
                self.counts[label] += 1
            text = columns.input(row)
            check_text(text, f"Row {number}")
            yield Example(number, text, label, draw())


def read_examples(
    source: Any,
    layout: Layout | None = None,
    *,
    n: int | None = None,
    seed: int = 0,
    label_map: Mapping[Any, Any] | None = None,
    per_label: bool = False,
) -> Examples:
    """A seeded sample of `n` labelled rows, or all of them, in the table's order. A larger sample holds a smaller.

    `source` and `layout` are as for `read_table`, or `source` is a Table. `label_map` renames the file's labels.
    With `per_label`, up to `n` rows of each label are kept; the `n` of lowest priority are then the plain sample.

    >>> len(read_examples([("win cash", "spam"), ("see you", "ham")], n=1, per_label=True).drawn)
    2
    """
    if n is not None and n < 1:
        raise InputError(f"-n, the size of the sample, must be at least 1, not {n}.")
    examples = Examples(source if isinstance(source, Table) else read_table(source, layout), label_map or {})
    drawn: Iterable[Example] = examples._scan(seed)
    if n is not None and per_label:
        drawn = _lowest_of_each_label(drawn, n)
    elif n is not None:
        drawn = heapq.nsmallest(n, drawn, key=lambda example: example.priority)
    examples.drawn = sorted(drawn, key=lambda example: example.row)
    if set(examples.counts) == {"1"}:
        examples._require_meaning(examples._possible_classes())
    if examples.table.columns.label and not examples.counts:
        raise InputError(f"No row of {examples.table.name} has a label. Go without by --label-column none.")
    return examples


def _lowest_of_each_label(examples: Iterable[Example], n: int) -> list[Example]:
    heaps: dict[str, list[tuple[float, int, Example]]] = defaultdict(list)
    for example in examples:
        heap = heaps[example.label]
        heapq.heappush(heap, (-example.priority, -example.row, example))  # the highest priority is the first to go
        if len(heap) > n:
            heapq.heappop(heap)
        if len(heaps) > MAX_LABELS:
            raise InputError(
                f"The label column has over {MAX_LABELS:,} different values, such as {excerpt(example.label)}. "
                "Name the one with the classes with --label-column."
            )
    return [example for heap in heaps.values() for _, _, example in heap]
