"""Read the cells of one sheet of a workbook."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from unswap.data.splits import pick_split
from unswap.data.streams import open_bytes, too_packed, unpacked_limit
from unswap.errors import InputError

_ADDRESS = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*\s)?r=["'])([A-Z]{1,3})(\d+)""")
_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_LONGEST_NOTE = 10  # rows of one column


def sheet_cells(path: Path, name: str | None, notes: list[str]) -> Iterator[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(_without_wide_gaps(path))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = [pick_split(book.sheet_names, name, "sheets")] if name else visible
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(str(error)) from error
    filled = [name for name, sheet in sheets.items() if sheet.height]
    if not filled:
        return
    tables = [name for name in filled if _is_table(sheets[name])]
    chosen = pick_split(tables or filled, None, "sheets")
    if len(filled) > 1:
        notes.append(f"sheet {chosen!r} of {len(filled)}")
    for cells in sheets[chosen].iter_rows():
        yield [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in cells]


def _is_table(sheet: Any) -> bool:
    """A cover sheet or a note is not a second table."""
    return sheet.height > 1 if sheet.width > 1 else sheet.height > _LONGEST_NOTE


def _without_wide_gaps(path: Path) -> io.BytesIO:
    """calamine keeps every cell up to the last one, so a note in a far corner would take gigabytes."""
    limit = unpacked_limit(path)
    with open_bytes(path) as stream:
        saved = io.BytesIO(stream.read(limit))
    if not zipfile.is_zipfile(saved):
        saved.seek(0)
        return saved
    closed = io.BytesIO()
    with zipfile.ZipFile(saved) as archive, zipfile.ZipFile(closed, "w") as copy:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise too_packed(path)
        for member in archive.namelist():
            content = archive.read(member)
            copy.writestr(member, _closed_up(content) if "worksheets/" in member else content)
    closed.seek(0)
    return closed


def _closed_up(sheet: bytes) -> bytes:
    """A sheet's XML, without its empty rows and columns if they would take far more room than its cells."""
    columns: set[bytes] = set()
    rows: set[int] = set()
    count = 0
    for address in _ADDRESS.finditer(sheet):
        columns.add(address[2])
        rows.add(int(address[3]))
        count += 1
    room = max(1_000_000, 20 * count)
    if not count or max(rows) * max(map(_column_number, columns)) <= room:
        return sheet
    if len(rows) * len(columns) > 10 * room:
        raise InputError(f"A sheet spreads {count:,} cells over {len(columns):,} columns. Save its table alone.")
    new_row = {row: b"%d" % number for number, row in enumerate(sorted(rows), 1)}
    new_column = {old: _column_name(number) for number, old in enumerate(sorted(columns, key=_column_number), 1)}
    return _ADDRESS.sub(lambda address: address[1] + new_column[address[2]] + new_row[int(address[3])], sheet)


def _column_number(name: bytes) -> int:
    return sum((_LETTERS.index(letter) + 1) * 26**place for place, letter in enumerate(reversed(name)))


def _column_name(number: int) -> bytes:
    higher, letter = divmod(number - 1, 26)
    return (_column_name(higher) if higher else b"") + _LETTERS[letter : letter + 1]
