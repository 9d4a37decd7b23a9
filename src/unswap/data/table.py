"""Open any source of rows as a stream, with its text and label columns chosen."""

import os
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from unswap.data.cells import role
from unswap.data.choose import UnknownColumnError, cell_text, choose_columns
from unswap.data.columns import Columns
from unswap.data.delimited import attached_label
from unswap.data.formats import file_rows, locate_split
from unswap.data.header import ShortLine
from unswap.data.hub import hub_dataset, is_hub_name
from unswap.data.layout import Layout
from unswap.data.nested import ABSENT, Row, field, paths
from unswap.data.objects import column_rows, record_rows
from unswap.data.splits import is_split_name, pick_split, rows_in_split
from unswap.data.streams import ending, first_few, lines_of
from unswap.errors import InputError, excerpt

_CONTEXT = 20  # bytes shown on each side of one that cannot be decoded


@dataclass(frozen=True)
class Table:
    name: str
    names: list[str]
    columns: Columns
    sample: list[Row]  # the first rows
    rows: Iterator[Row]  # all rows; it can be read once
    label_names: Sequence[str] = ()  # what a data set calls its label indices
    notes: Sequence[str] = ()  # guesses that the user should hear of, such as an encoding

    def __str__(self) -> str:
        notes = f" ({'; '.join(self.notes)})" if self.notes else ""
        return f"{self.name}{notes}: {self.columns}"


def read_table(source: Any, layout: Layout | None = None, *, labelled: bool = True) -> Table:
    """Open a table, and choose its columns.

    `source` is a path, "-" for lines on stdin, a Hub data set's name, a list, a DataFrame or a Dataset.
    `layout` settles what is ambiguous. Without `labelled`, no column of labels is looked for.

    >>> read_table([{"body": "a fine film", "label": 1}]).columns.text
    'body'
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else type(source).__name__
    source, layout = _located(source, layout or Layout())
    labelled = labelled and not layout.ignores_labels
    notes: list[str] = []
    rows = _explained(_rows(source, layout, notes), name)
    sample = first_few(rows, _size)
    if not sample:
        raise InputError(f"{name} has no rows.")
    later: list[Row] = []
    columns = None
    with suppress(UnknownColumnError):
        columns = choose_columns(sample, layout, labelled=labelled)
    if columns is None or (labelled and not columns.label):
        if not isinstance(source, Iterator | str):  # those can be read only once
            later = _rows_with_new_fields(_explained(_rows(source, layout, []), name), sample)
        columns = choose_columns(sample + later, layout, labelled=labelled)
    if labelled and not columns.label and isinstance(source, Path):
        _refuse_attached_labels(name, sample, columns)
    names = list(dict.fromkeys(chain.from_iterable(sample + later)))
    checked = _refusing_other_fields(chain(sample, rows), sample + later, columns)
    checked = _refusing_broken_lines(checked, columns)
    return Table(name, names, columns, sample, checked, _label_names(source, columns, sample), notes)


def _located(source: Any, layout: Layout) -> tuple[Any, Layout]:
    """The Path or object to read, and the layout without its split if that has now been picked."""
    if isinstance(source, Mapping) and source:
        has_datasets = any(hasattr(value, "features") for value in source.values())
        if has_datasets or all(is_split_name(str(name)) for name in source):
            return source[pick_split(source, layout.split)], replace(layout, split=None)
    if not isinstance(source, str | os.PathLike) or source == "-":
        return source, layout
    path = Path(source).expanduser()
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises on a name that is too long)
        before, _, split = str(path).rpartition(":")
        if os.path.exists(before):  # noqa: PTH110
            return locate_split(Path(before), replace(layout, split=split))
        if isinstance(source, str) and is_hub_name(source):
            return hub_dataset(source, layout.split), replace(layout, split=None)
        return path, layout
    return locate_split(path, layout)


def _rows(source: Any, layout: Layout, notes: list[str]) -> Iterator[Row]:
    if isinstance(source, Path):
        yield from file_rows(source, layout, notes)
    else:
        yield from rows_in_split(_object_rows(source, layout), layout.split)


def _object_rows(source: Any, layout: Layout) -> Iterator[Row]:
    if isinstance(source, str):
        sys.stdin.reconfigure(encoding=layout.encoding or "utf-8-sig", errors="strict")  # type: ignore[union-attr]
        return ({"text": line.rstrip("\r\n")} for line in lines_of(sys.stdin))
    if hasattr(source, "itertuples"):
        filled = source.astype(object).where(source.notna(), None)
        records = (dict(zip(source.columns, cells)) for cells in filled.itertuples(index=False, name=None))
        return record_rows(records, layout.encoding)
    if isinstance(source, Mapping):
        return column_rows(source)
    if isinstance(source, Iterable):
        return record_rows(source, layout.encoding)
    raise InputError(f"Cannot read rows from a {type(source).__name__}. Give a path, list, DataFrame or Dataset.")


def _explained(rows: Iterator[Row], name: str) -> Iterator[Row]:
    try:
        yield from rows
    except InputError:
        raise
    except UnicodeDecodeError as error:
        around = error.object[max(0, error.start - _CONTEXT) : error.end + _CONTEXT]
        raise InputError(
            f"{name} is not text in one encoding: {excerpt(around)} is not {error.encoding}. "
            "Mend that text, or name the right encoding with --encoding."
        ) from None
    except (OSError, EOFError, ValueError, LookupError, RecursionError, NotImplementedError, zlib.error) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def _size(row: Row) -> int:
    return sum(len(value) for value in row.values() if isinstance(value, str | bytes))


def _filled(row: Row) -> set[str]:
    return {path for path in paths(row) if cell_text(row, path)}


def _rows_with_new_fields(rows: Iterator[Row], sample: list[Row]) -> list[Row]:
    """Labels may begin below the first rows, as in a file that was sorted by them."""
    seen = set().union(*map(_filled, sample))
    return first_few((row for row in rows if not row.keys() <= seen and _filled(row) - seen), _size)


def _refuse_attached_labels(name: str, sample: list[Row], columns: Columns) -> None:
    texts = [cell_text(row, columns.text) for row in sample]
    plain_lines = not role(columns.text) and all(len(row) == 1 for row in sample)
    separator = attached_label(texts) if plain_lines else None
    if separator:
        raise InputError(
            f"The lines of {name} seem to hold labels, as in {excerpt(texts[0])}. Split them off with "
            f"--separator '{separator}', or keep them as text with --label-column none."
        )


def _refusing_other_fields(rows: Iterator[Row], sample: list[Row], columns: Columns) -> Iterator[Row]:
    """Stop at a row that keeps its text or label under another name, as rows joined from two sources do."""
    chosen = [path for path in (columns.text, columns.pair, *columns.labels) if path]
    beside: dict[str, set[str]] = {}
    for path in chosen:
        beside[path] = {other for row in sample if field(row, path) is not ABSENT for other in paths(row)}
    for number, row in enumerate(rows):
        for path in chosen:
            if field(row, path) is ABSENT:
                others = sorted(_filled(row) - beside[path] - set(chosen))
                if path in columns.labels:
                    others = [other for other in others if role(other) == "label"]
                if others:
                    raise InputError(f"Row {number} has {others[0]!r} but no {path!r}. Use one name in all rows.")
        yield row


def _refusing_broken_lines(rows: Iterator[Row], columns: Columns) -> Iterator[Row]:
    """Stop at a line that ends before its text or label, as the halves of a text with an unquoted line break do.

    Such lines are let through at the end of a file, where they are footers or rows that have no label yet.
    """
    chosen = [path for path in (columns.text, columns.pair, *columns.labels) if path]
    fault = None
    for number, row in enumerate(rows):
        absent = [path for path in chosen if path not in row] if isinstance(row, ShortLine) else []
        if fault and not absent:
            raise InputError(
                f"{fault} If it is part of a text of several lines, put quotes around that text. "
                "If the cell is empty, end the line with a separator."
            )
        if absent and not fault:
            fault = f"Row {number} has no cell for {absent[0]!r}: {excerpt(' '.join(row.values()))}."
        yield row


def _label_names(source: Any, columns: Columns, sample: list[Row]) -> Sequence[str]:
    if len(columns.labels) != 1:
        return ()
    label = columns.labels[0]
    cells = [columns.label_in(row) for row in sample]
    in_lists = any(isinstance(cell, list) and len(cell) > 1 for cell in cells)
    if isinstance(source, Path) and ending(source) == ".parquet" and source.is_file():
        from unswap.data.parquet import class_names

        return class_names(source, label, in_lists=in_lists)
    features = getattr(source, "features", None)
    feature = field(features, label) if isinstance(features, Mapping) else None
    if in_lists:
        feature = getattr(feature, "feature", feature)
    return getattr(feature, "names", ())
