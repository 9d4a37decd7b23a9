"""Give each row one spelling of its labels, whether they stand in one cell or in a column each."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from unswap.data.cells import YES_OR_NO
from unswap.data.labels import missing_labels, renamings
from unswap.data.lists import NO_LABEL, is_empty_list, probably_lists, spelled_cell, surely_lists
from unswap.data.nested import ABSENT, Row, field
from unswap.data.table import Table
from unswap.errors import InputError, excerpt

JOINER = "|"
MANY_EMPTY = 0.1  # of the first rows; fewer empty cells look like rows that were overlooked

_spelled_word = lru_cache(1024, typed=True)(spelled_cell)  # a million rows hold a handful of labels


class OneColumn:
    """`lists_labels` is whether the first rows show that a cell may hold several labels, or none."""

    def __init__(self, table: Table, label_map: Mapping[Any, Any]) -> None:
        self.columns = table.columns
        renamed = renamings(label_map)
        values = [table.columns.label_in(row) for row in table.sample]
        labels = list(map(_spelled, values))
        unmapped = {label for label in labels if label and label.casefold() not in renamed}
        many_are_empty = labels.count("") >= MANY_EMPTY * len(labels) and renamed.get("") != ""
        self.lists_labels = surely_lists(unmapped) or (many_are_empty and probably_lists(unmapped))
        has_empty_lists = NO_LABEL in labels or any(map(is_empty_list, values))
        means_none = self.lists_labels and not has_empty_lists
        self._empty_cell = renamed.get("", NO_LABEL if means_none else "")

    def label_of(self, row: Row, number: int) -> str:
        value = self.columns.label_in(row)
        if self.lists_labels and is_empty_list(value):
            return NO_LABEL
        return _spelled(value) or self._empty_cell


class ColumnForEach:
    """A row's label joins the names of the columns that say yes. If one is not scored, the row is unlabelled."""

    lists_labels = True

    def __init__(self, table: Table, label_map: Mapping[Any, Any]) -> None:
        renamed = renamings(label_map)
        names = zip(table.columns.labels, _label_names(table.columns.labels))
        self.names = {path: name for path, name in names if renamed.get(name.casefold()) != ""}  # by column
        if not self.names:
            raise InputError("--label-map leaves out every column of labels. Go without by --label-column none.")
        self._missing = missing_labels(label_map)
        seen = {_cell(row, path).casefold() for row in table.sample for path in self.names}
        only_says_yes = {YES_OR_NO[cell] for cell in seen if cell in YES_OR_NO} == {True}
        if only_says_yes and "-1" in seen and "-1" not in renamed:
            raise InputError(
                "In the label columns, -1 could mean no or not scored. Say which: --label-map='-1=0' for no, "
                "or --label-map='-1=' to leave those rows out."
            )
        self._meanings = dict(YES_OR_NO)
        if only_says_yes and "" not in renamed:  # as in a sheet where only the labels that apply are ticked
            self._meanings[""] = False
        for cell, meaning in renamed.items():
            if meaning.casefold() in YES_OR_NO:
                self._meanings[cell] = YES_OR_NO[meaning.casefold()]

    def label_of(self, row: Row, number: int) -> str:
        found = []
        for path, name in self.names.items():
            cell = _cell(row, path)
            meaning = self._meanings.get(cell.casefold())
            if meaning is None and cell.casefold() in self._missing:
                return cell
            if meaning is None:
                raise InputError(
                    f"Row {number} has {excerpt(cell)} in {path!r}, and a column for one label holds 1 or 0. Round "
                    f"a score, say what it means with --label-map='{cell:.60}=1', or pick another --label-column."
                )
            if meaning:
                found.append(name)
        return JOINER.join(found) or NO_LABEL


def label_reader(table: Table, label_map: Mapping[Any, Any]) -> OneColumn | ColumnForEach:
    kind = ColumnForEach if len(table.columns.labels) > 1 else OneColumn
    return kind(table, label_map)


def _label_names(paths: tuple[str, ...]) -> list[str]:
    """The fields labels.toxic and labels.insult stand for toxic and insult."""
    parents = {path.rpartition(".")[0] for path in paths}
    names = [path.rpartition(".")[2] for path in paths] if len(parents) == 1 else paths
    return [name.replace(JOINER, "/") for name in names]


def _cell(row: Row, path: str) -> str:
    value = field(row, path)
    return "" if value is ABSENT else _spelled(value)


def _spelled(value: Any) -> str:
    return _spelled_word(value) if isinstance(value, str | int) else spelled_cell(value)
