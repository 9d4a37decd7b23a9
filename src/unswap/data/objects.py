"""Read rows from Python objects: records, or columns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from unswap.data.cells import as_text, role, word_count
from unswap.data.nested import Row
from unswap.errors import InputError, excerpt

_ID = re.compile(r"(?=.*\d)[\w.-]+|True|False")


def record_rows(records: Iterable[Any], encoding: str | None = None) -> Iterator[Row]:
    """Rows from mappings, bare texts, or sequences such as (text, label). `encoding` is for cells that are bytes."""
    rest = (_plain(record, encoding) for record in records)
    head = list(islice(rest, 20))
    if head and _is_header(head[0]):
        names = list(head.pop(0))
    else:
        names = _names([record for record in head if isinstance(record, list | tuple)])
    for record in chain(head, rest):
        if isinstance(record, Mapping):
            yield {str(name): _plain(value, encoding) for name, value in record.items()}
        elif not isinstance(record, list | tuple):
            yield {"text": record}
        elif len(record) == len(names):
            yield {name: _plain(value, encoding) for name, value in zip(names, record)}
        else:
            raise InputError(f"All rows must be (text, label), or all (text, text_pair, label), not {excerpt(record)}.")


def column_rows(columns: Mapping[Any, Any]) -> Iterator[Row]:
    """Rows from a mapping of column names to their values."""
    if all(isinstance(column, Mapping) for column in columns.values()):  # pandas keys each value by its row
        rows = dict.fromkeys(chain.from_iterable(columns.values()))
        return record_rows({name: column.get(row) for name, column in columns.items()} for row in rows)
    for name, column in columns.items():
        if isinstance(column, str) or not hasattr(column, "__len__"):
            raise InputError(f"The column {name!r} is {excerpt(column)}. Give a list of values for each column.")
    values = [list(column.values()) if isinstance(column, Mapping) else column for column in columns.values()]
    if len(set(map(len, values))) > 1:
        raise InputError(f"The columns differ in length: {dict(zip(columns, map(len, values)))}.")
    return record_rows(dict(zip(columns, cells)) for cells in zip(*values))


def _plain(value: Any, encoding: str | None) -> Any:
    if hasattr(value, "tolist"):  # from NumPy or PyTorch
        value = value.tolist()
    if isinstance(value, bytes):
        with suppress(UnicodeError):  # an image, say; it is refused only if it is chosen as the text
            return value.decode(encoding or "utf-8")
    return value


def _is_header(record: Any) -> bool:
    if not isinstance(record, list | tuple) or not all(isinstance(cell, str) for cell in record):
        return False
    return {"text", "label"} <= set(map(role, record))


def _names(records: list[Sequence[Any]]) -> list[str]:
    """The usual order of cells, unless it would take an id or a label for a text."""
    columns = [[as_text(cell) for cell in column] for column in zip(*records)]
    usual = ["text", "label"] if len(columns) <= 2 else ["text", "text_pair", "label"]
    codes = any(all(map(_ID.fullmatch, column)) for column in columns[:-1])
    prose = any(word_count(cell) > 1 for column in columns for cell in column)
    if len(columns) > 3 or (codes and prose):
        return [f"column {number}" for number in range(1, len(columns) + 1)]
    return usual
