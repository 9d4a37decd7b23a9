"""Read rows from each kind of file."""

import gzip
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import chardet

from unswap.data.columns import Row
from unswap.data.delimited import split_cells
from unswap.data.header import named_rows
from unswap.data.layout import Layout
from unswap.errors import InputError

_ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "mac-roman",
    "cp1251",
    "gb18030",
]


def file_rows(path: Path, layout: Layout) -> Iterator[Row]:
    if path.is_dir():
        yield from _folder_rows(path, layout)
    elif ending(path) == ".parquet":
        from pyarrow.parquet import ParquetFile

        with open_bytes(path) as stream:
            for batch in ParquetFile(stream).iter_batches(4096):
                yield from batch.to_pylist()
    elif ending(path) in (".xlsx", ".xlsm", ".xls", ".ods"):
        yield from named_rows(_sheet_cells(path), layout)
    else:
        with open_text(path, layout.encoding) as lines:
            yield from _text_rows(lines, ending(path), layout)


def record_rows(records: Iterable[Any]) -> Iterator[Row]:
    """Rows from mappings, bare texts or (text, label) sequences."""
    for record in records:
        if isinstance(record, Mapping):
            yield {str(name): value for name, value in record.items()}
        elif isinstance(record, list | tuple):
            names = ["text", "label"] if len(record) == 2 else ["text", "text_pair", "label"]
            if len(record) != len(names):
                raise InputError(f"A row must be (text, label) or (text, text_pair, label), not {record!r:.60}.")
            yield dict(zip(names, record))
        else:
            yield {"text": record}


def column_rows(columns: Mapping[Any, Any]) -> Iterator[Row]:
    """Rows from a mapping of column names to their values."""
    values = [list(column.values()) if isinstance(column, Mapping) else column for column in columns.values()]
    if len(set(map(len, values))) > 1:
        raise InputError(f"The columns differ in length: {dict(zip(columns, map(len, values)))}.")
    return record_rows(dict(zip(columns, cells)) for cells in zip(*values))


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_bytes(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def open_text(path: Path, encoding: str | None = None) -> IO[str]:
    if not encoding:
        with open_bytes(path) as stream:  # plain ASCII says nothing about the encoding, so look past it
            blocks = iter(lambda: stream.read(1 << 16), b"")
            telling = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        encoding = chardet.detect(telling, include_encodings=_ENCODINGS, no_match_encoding="cp1252")["encoding"]
    return io.TextIOWrapper(open_bytes(path), encoding=encoding or "utf-8", newline="")


def _text_rows(stream: IO[str], kind: str, layout: Layout) -> Iterator[Row]:
    head = list(islice(stream, 20))
    first = next((line.strip() for line in head if line.strip()), "")
    lines = chain(head, stream)
    if kind in (".json", ".jsonl", ".ndjson") or first.startswith('{"'):
        return _json_rows(lines, first, kind)
    if first.startswith("__label__"):
        return (_fasttext_row(line) for line in lines if line.strip())
    separator = layout.separator and layout.separator.replace("\\t", "\t").replace("tab", "\t")
    if separator and len(separator) != 1:
        raise InputError(f"--separator must be one character or 'tab', not {separator!r}.")
    return named_rows(split_cells(lines, separator, prose=kind not in (".csv", ".tsv")), layout)


def _json_rows(lines: Iterator[str], first: str, kind: str) -> Iterator[Row]:
    try:
        value = json.loads(first)
    except json.JSONDecodeError:
        value = None
    by_line = value is not None and (kind != ".json" or _table_in(value) is None)
    if by_line or (kind != ".json" and first not in ("[", "{")):
        return record_rows(_json_line(line, number) for number, line in enumerate(lines, 1) if line.strip())
    rows = _table_in(json.loads("".join(lines)))
    if rows is None:
        raise InputError("The JSON holds no table. Give a list of objects, or an object of equally long columns.")
    return rows


def _json_line(line: str, number: int) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {number} is not valid JSON ({error.msg}): {line.strip()[:40]!r}.") from None


def _table_in(value: Any) -> Iterator[Row] | None:
    if isinstance(value, list):
        return record_rows(value)
    if not isinstance(value, dict) or not value:
        return None
    if isinstance(value.get("columns"), list) and "data" in value:  # pandas' "split" form
        return record_rows(dict(zip(value["columns"], cells)) for cells in value["data"])
    tables = [inner for inner in value.values() if isinstance(inner, list) and inner and isinstance(inner[0], dict)]
    flat = any(isinstance(inner, str) and name.lower() == "text" for name, inner in value.items())
    if len(tables) == 1 and not flat:
        return record_rows(tables[0])
    if all(isinstance(inner, dict) and name.isdecimal() for name, inner in value.items()):  # pandas' "index" form
        return record_rows(value.values())
    return column_rows(value) if all(isinstance(inner, list | dict) for inner in value.values()) else None


def _fasttext_row(line: str) -> Row:
    labels, text = [], line.strip()
    while text.startswith("__label__"):
        label, text = [*text.split(None, 1), ""][:2]
        labels.append(label.removeprefix("__label__"))
    return {"text": text, "label": labels[0] if len(labels) == 1 else labels}


def _sheet_cells(path: Path) -> Iterator[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with open_bytes(path) as stream:
            book = CalamineWorkbook.from_filelike(stream)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height]
    except CalamineError as error:
        raise ValueError(str(error)) from error
    # A cover sheet or a note is not a second table.
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
    if len(tables) > 1:
        raise InputError(f"{path} has several sheets ({', '.join(s.name for s in tables)}). Save the one to use alone.")
    for cells in tables[0].iter_rows() if tables else ():
        yield [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells]


def _folder_rows(folder: Path, layout: Layout) -> Iterator[Row]:
    for path in sorted(folder.glob("*/**/*")):
        parts = path.relative_to(folder).parts
        hidden = any(part.startswith((".", "__MACOSX")) or part in ("Thumbs.db", "desktop.ini") for part in parts)
        if path.is_file() and not hidden:
            with open_text(path, layout.encoding) as stream:
                yield {"text": stream.read().strip(), "label": parts[0], "file": "/".join(parts)}
