"""Read rows from a file or a folder, with the reader that its kind needs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from unswap.core.text import MAX_CHARACTERS
from unswap.data.delimited import split_cells
from unswap.data.header import named_rows
from unswap.data.json_files import json_rows
from unswap.data.layout import Layout
from unswap.data.nested import Row
from unswap.data.objects import record_rows
from unswap.data.sheets import sheet_cells
from unswap.data.splits import is_split_name, pick_split, rows_in_split
from unswap.data.streams import MAX_LINE, ending, lines_of, open_text
from unswap.errors import InputError

_SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON = (".json", ".jsonl", ".ndjson")
ENDINGS = (".csv", ".tsv", ".txt", ".parquet", *_JSON, *_SHEETS)
_POINTERS = ("version https://git-lfs.github.com/spec/", "/annex/objects/")
_WEB_PAGE = re.compile(r"(?:<!--.*?-->\s*)?<(?:!doctype|html|head|\?xml)\b", re.IGNORECASE | re.DOTALL)


def locate_split(path: Path, layout: Layout) -> tuple[Path, Layout]:
    """In a folder of splits, such as train/ and test/ or train.csv and test.csv, the one to read."""
    if not path.is_dir():
        return path, layout
    entries = [entry for entry in sorted(path.iterdir()) if not _is_hidden(entry.name)]
    parts = {entry.name: entry for entry in entries if entry.is_dir()}
    # A folder named train that holds the texts themselves may be a class.
    nested = any(inner.is_dir() for name in parts if is_split_name(name) for inner in parts[name].iterdir())
    if not parts:
        parts = {entry.name.partition(".")[0]: entry for entry in entries if ending(entry) in ENDINGS}
    elif not nested and not all(map(is_split_name, parts)):
        return path, layout
    if not any(map(is_split_name, parts)):
        return path, layout
    return parts[pick_split(parts, layout.split)], replace(layout, split=None)


def file_rows(path: Path, layout: Layout, notes: list[str]) -> Iterator[Row]:
    """`notes` gets a few words on each guess that was made about the file."""
    if path.is_dir():
        yield from rows_in_split(_folder_rows(path, layout, notes), layout.split)
    elif ending(path) == ".parquet":
        from unswap.data.parquet import parquet_records

        yield from rows_in_split(record_rows(parquet_records(path), layout.encoding), layout.split)
    elif ending(path) in _SHEETS:
        yield from named_rows(sheet_cells(path, layout.split, notes), layout, notes)
    else:
        with open_text(path, layout.encoding) as stream:
            if not layout.encoding and not stream.encoding.lower().startswith("utf"):
                notes.append(f"read as {stream.encoding}")
            yield from _text_rows(stream, path, layout, notes)


def _text_rows(stream: IO[str], path: Path, layout: Layout, notes: list[str]) -> Iterator[Row]:
    start = stream.read(1000).lstrip()
    stream.seek(0)
    _refuse_pointer(start, path)
    if _WEB_PAGE.match(start) and not layout.text_column:
        raise InputError(
            f"{path} holds a web page or XML, as a failed download does, and no table. Fetch the data again. "
            "If your texts do begin with such markup, name their column with --text-column 1."
        )
    if ending(path) in _JSON or start.startswith(('{"', '[{"')):
        return json_rows(stream, path, layout.split)
    lines = lines_of(stream)
    rows: Iterator[Row]
    if start.startswith("__label__"):
        rows = (_fasttext_row(line) for line in lines if line.strip())
    else:
        cells = split_cells(lines, layout.separator, notes, prose=ending(path) not in (".csv", ".tsv"))
        rows = named_rows(cells, layout, notes, are_lines=True)
    return rows_in_split(rows, layout.split)


def _refuse_pointer(start: str, path: Path) -> None:
    if start.startswith(_POINTERS):
        raise InputError(f"{path} only points to its data. Fetch that with `git lfs pull` or `git annex get`.")


def _fasttext_row(line: str) -> Row:
    labels = []
    text = line.strip()
    while text.startswith("__label__"):
        label = text.split(maxsplit=1)[0]
        text = text.removeprefix(label).lstrip()
        labels.append(label.removeprefix("__label__"))
    return {"text": text, "label": labels[0] if len(labels) == 1 else labels}


def _folder_rows(folder: Path, layout: Layout, notes: list[str]) -> Iterator[Row]:
    loose = [entry for entry in folder.iterdir() if entry.is_file() and not _is_hidden(entry.name)]
    if loose:
        notes.append(f"{len(loose)} file(s) outside the classes' folders passed over")
    for path in sorted(folder.glob("*/**/*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(map(_is_hidden, parts)):
            with open_text(path, layout.encoding) as stream:
                text = stream.read(MAX_LINE + 1)
            _refuse_pointer(text, path)
            if len(text) > MAX_LINE:
                raise InputError(f"{path} has over {MAX_LINE:,} characters; the limit is {MAX_CHARACTERS:,}. Split it.")
            yield {"text": text.strip(), "label": parts[0], "file": "/".join(parts)}


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX")) or name in ("Thumbs.db", "desktop.ini")
