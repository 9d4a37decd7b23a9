"""Keep a spreadsheet from running a cell of a CSV file, and undo that when such a file is read back."""

import re
from typing import Any

from unswap.data.cells import is_number

_FORMULA = re.compile(r"'*\s*[-=+@]")
_EXPORT_HEADERS = (["text", "label"], ["text", "text_pair", "label"])


def escaped(cell: Any) -> Any:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell)
    return "'" + cell if risky else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and escaped(cell[1:]) == cell else cell


def written_by_unswap(first_line: str, rows: list[list[str]]) -> bool:
    """CSV has no place to say so. This goes by the header, the line ending, and that no formula is left bare."""
    header = rows[0] if rows else []
    if header not in _EXPORT_HEADERS and header[-1:] not in (["suspicion"], ["result_type"]):
        return False
    bare = any(escaped(cell) != cell and not cell.startswith("'") for cells in rows for cell in cells)
    return first_line.endswith("\r\n") and not bare
