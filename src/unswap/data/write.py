"""Write rows to a file whose ending names the format. The file appears only once it is whole."""

import csv
import gzip
import io
import json
import os
import re
import traceback
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from unswap.data.formulas import escaped
from unswap.data.nested import Row
from unswap.data.streams import ending
from unswap.errors import InputError
from unswap.files import replacing

ENDINGS = (".jsonl", ".json", ".csv", ".tsv", ".xlsx")
_XLSX_CELL = 32_767
_XLSX_ROWS = 1_048_576
_XLSX_DIGITS = 15


def check_output(path: Path, source: Any = None) -> None:
    """`source` is what the rows are read from, which must not be this file."""
    if ending(path) not in ENDINGS or path.is_dir() or path.name.lower().endswith(".xlsx.gz"):
        raise InputError(f"Cannot write {path}. Name a file that ends in one of: {', '.join(ENDINGS)}.")
    if not path.exists() or not isinstance(source, str | os.PathLike):
        return
    name = str(Path(source).expanduser())
    without_split = name.rpartition(":")[0]
    if any(Path(candidate).exists() and path.samefile(candidate) for candidate in (name, without_split) if candidate):
        raise InputError(f"--out names the input, {path}, which is never overwritten. Choose another name.")


def write_rows(path: Path, names: Sequence[str], rows: Iterable[Row]) -> None:
    check_output(path)
    with replacing(path) as scratch:
        if ending(path) == ".xlsx":
            return _write_sheet(scratch, names, rows)
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(scratch, "wt", encoding="utf-8", errors="backslashreplace", newline="") as stream:
            if ending(path) == ".jsonl":
                stream.writelines(json_line(row) + "\n" for row in rows)
            elif ending(path) == ".json":
                stream.write("[")
                for index, row in enumerate(rows):
                    stream.write(",\n" if index else "\n")
                    stream.write(json_line(row))
                stream.write("\n]\n")
            else:
                writer = csv.writer(stream, "excel-tab" if ending(path) == ".tsv" else "excel")
                writer.writerows(map(escaped, cells) for cells in _grid(names, rows))
    return None


def json_line(row: Row) -> str:
    # Controls that JSON leaves bare would act on a terminal, or split the line for some readers.
    line = json.dumps(row, ensure_ascii=False, default=str)
    return re.sub("[\x7f-\x9f\u2028\u2029\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", line)


def _grid(names: Sequence[str], rows: Iterable[Row]) -> Iterable[Sequence[Any]]:
    yield names
    for number, row in enumerate(rows):
        if not row.keys() <= set(names):
            raise InputError(f"Row {number} has columns that the first rows lack. Write to .jsonl to keep them.")
        yield [_flat(row.get(name)) for name in names]


def _flat(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else cell


def _write_sheet(path: Path, names: Sequence[str], rows: Iterable[Row]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()
    # Rows wait beside the scratch file, so that they are cleared away with it.
    book = Workbook(packed, {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": path.parent})
    sheet = book.add_worksheet()
    grid = iter(_grid(names, rows))
    for number, cells in enumerate(islice(grid, _XLSX_ROWS)):
        for column, cell in enumerate(cells):
            if cell is not None:
                _write_cell(sheet, number, column, cell)
    if next(grid, None):
        raise InputError(f"Excel holds at most {_XLSX_ROWS:,} rows. Write to .jsonl.")
    try:
        book.close()
    except FileCreateError as error:
        cause = error.args[0]
        traceback.clear_frames(cause.__traceback__)  # or the unfinished archive complains when it is collected
        raise cause from None
    path.write_bytes(packed.getbuffer())


def _write_cell(sheet: Any, number: int, column: int, cell: Any) -> None:
    # Excel rounds a longer whole number, such as a tweet's id, so that is saved as text.
    if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**_XLSX_DIGITS):
        sheet.write(number, column, cell)
        return
    text = str(cell).encode(errors="backslashreplace").decode()
    if len(text) > _XLSX_CELL:
        raise InputError(f"Row {number - 1} has a cell over Excel's {_XLSX_CELL:,} characters. Use .jsonl.")
    if text.startswith("<r>") and text.endswith("</r>"):  # write_string would take it for XML
        sheet.write_rich_string(number, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(number, column, text)
