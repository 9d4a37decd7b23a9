"""Read rows from JSON Lines, or from the table inside a JSON document."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from unswap.data.cells import role
from unswap.data.nested import Row
from unswap.data.objects import column_rows, record_rows
from unswap.data.splits import is_split_name, pick_split, rows_in_split
from unswap.data.streams import MAX_LINE, ending, lines_of, read_whole
from unswap.errors import InputError


def json_rows(stream: IO[str], path: Path, split: str | None) -> Iterator[Row]:
    if _is_by_line(stream, path):
        stream.seek(0)
        records = (_parsed(line, number) for number, line in enumerate(lines_of(stream), 1) if line.strip())
        return rows_in_split(record_rows(records), split)
    stream.seek(0)
    try:
        document = json.loads(read_whole(stream, path))
    except json.JSONDecodeError as error:
        raise _invalid(error, error.lineno) from None
    return _document_rows(document, split)


def _is_by_line(stream: IO[str], path: Path) -> bool:
    """The content decides, since either form is saved under either ending."""
    pieces = iter(lambda: stream.readline(MAX_LINE), "")
    filled = chain((piece.strip() for piece in pieces if piece.strip()), ["", ""])
    first = next(filled)
    try:
        value = json.loads(first)
    except json.JSONDecodeError:
        return not first or (ending(path) != ".json" and first != "{" and first[0] != "[")
    return bool(next(filled)) or (ending(path) != ".json" and not _is_records(value))


def _parsed(line: str, number: int) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise _invalid(error, number) from None


def _invalid(error: json.JSONDecodeError, line: int) -> InputError:
    near = error.doc[max(0, error.pos - 20) : error.pos + 20].strip()
    return InputError(f"Line {line} is not valid JSON ({error.msg}), near {near!r}.")


def _document_rows(value: Any, split: str | None) -> Iterator[Row]:
    if isinstance(value, list):
        return rows_in_split(record_rows(value), split)
    if not isinstance(value, dict) or not value:
        raise InputError("The JSON holds no table. Give a list of objects, or an object of equally long columns.")
    if isinstance(value.get("columns"), list) and "data" in value:  # pandas' "split" form
        return rows_in_split(record_rows(dict(zip(value["columns"], cells)) for cells in value["data"]), split)
    tables = _tables_in(value)
    if len(tables) == 1 and not is_split_name(tables[0]) and split != tables[0]:
        return _document_rows(value[tables[0]], split)
    if tables:
        return _document_rows(value[pick_split(tables, split)], None)
    if all(isinstance(inner, dict) and not role(name) for name, inner in value.items()) and _has_named_cells(value):
        rows = record_rows(value.values())  # pandas' "index" form
    elif all(isinstance(inner, list | dict) for inner in value.values()):
        rows = column_rows(value)
    else:
        rows = record_rows([value])
    return rows_in_split(rows, split)


def _tables_in(value: dict[str, Any]) -> list[str]:
    """The keys that each hold a table. An object that is itself a row, or a set of columns, has none."""
    if isinstance(value.get("text"), str) or _is_columns(value):
        return []
    tables = []
    for name, inner in value.items():
        is_split = is_split_name(name) and isinstance(inner, list | dict)
        holds_table = isinstance(inner, dict) and (_is_columns(inner) or any(map(_is_records, inner.values())))
        if is_split or _is_records(inner) or (holds_table and not name.isdecimal()):
            tables.append(name)
    return tables


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _is_columns(value: dict[str, Any]) -> bool:
    lists = [name for name, inner in value.items() if isinstance(inner, list) and inner and not _is_records(inner)]
    return any(role(name.removesuffix("s")) == "text" for name in lists)


def _has_named_cells(value: dict[str, Any]) -> bool:
    return all(map(str.isdecimal, value)) or any(map(role, next(iter(value.values()))))
