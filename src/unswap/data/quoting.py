"""Split lines into cells as the csv module does, except that a stray quote never swallows the rows after it."""

import importlib.util
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from unswap.data.streams import MAX_LINE
from unswap.errors import excerpt

_MOST_LINES = 0.7  # the share of joined lines that must look like rows


def _own_csv_module() -> Any:
    """The limit on a cell's length belongs to the module, so a copy leaves the rest of the program's alone."""
    spec: Any = importlib.util.find_spec("_csv")
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE)
    return module


_CSV = _own_csv_module()


def records(
    lines: Iterable[str],
    separator: str,
    *,
    spaced: bool = True,
    are_rows: Callable[[list[str]], bool] = lambda lines: False,
    on_joined: Callable[[list[str]], None] = lambda lines: None,
) -> Iterator[list[str]]:
    """`spaced` drops the spaces after a separator.

    Lines that quotes join are separate rows if `are_rows` says so. Otherwise they are one, and `on_joined` is told.
    """
    source = iter(lines)
    taken: list[str] = []  # the lines of the row being read
    again: deque[str] = deque()  # lines that a stray quote had swallowed

    def feed() -> Iterator[str]:
        while True:
            line = again.popleft() if again else next(source, "")
            if not line:
                return
            taken.append(line)
            yield line

    while True:
        try:
            for cells in _CSV.reader(feed(), delimiter=separator, strict=True, skipinitialspace=spaced):
                if len(taken) > 1:
                    if are_rows(taken):
                        break
                    on_joined(taken)
                yield cells
                taken.clear()
            else:
                return
        except _CSV.Error:
            pass
        # The first line's quote is part of its text, so the lines after it are read again.
        yield [_unquoted(cell) for cell in taken[0].rstrip("\r\n").split(separator)]
        again.extendleft(reversed(taken[1:]))
        taken.clear()


def row_test(head: list[str], separator: str) -> Callable[[list[str]], bool]:
    """A test of whether lines are each a row like those in `head`, though a quote opens in one and shuts in another."""
    rows = [cells for cells in records(head, separator) if cells]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    whole = [cells for cells in rows if len(cells) == width and not any(map(_has_line_break, cells))]
    seen = [{cell.strip() for cell in column} - {""} for column in zip(*whole)]
    quotes_properly = any(separator in cell for cells in whole for cell in cells)

    def is_row(line: str) -> bool:
        cells = [cell.strip() for cell in line.split(separator)]
        if len(cells) < max(width, 2):
            return False
        if separator == "\t" and len(cells) == width:  # prose seldom has the same tabs on every line
            return True
        # A separator inside the text shifts the cells after it, so they are lined up from each end.
        from_left = zip(cells, seen)
        from_right = zip(reversed(cells), reversed(seen))
        return any(cell in column for cell, column in chain(from_left, from_right))

    def are_rows(lines: list[str]) -> bool:
        filled = [line for line in lines if line.strip()]
        if quotes_properly and len(filled) <= 2:
            return False
        return sum(map(is_row, filled)) > _MOST_LINES * len(filled)

    return are_rows


class JoinedRows:
    """Counts in `notes` the rows that span several lines, since two stray quotes can look just like one such row."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._count = 0
        self._place = 0
        self._first_line = ""

    def add(self, lines: list[str]) -> None:
        if not self._count:
            self._place = len(self._notes)
            self._notes.append("")
            self._first_line = excerpt(lines[0].rstrip())
        self._count += 1
        self._notes[self._place] = f"{self._count:,} row(s) span several lines in quotes, from {self._first_line}"


def _has_line_break(cell: str) -> bool:
    return "\n" in cell or "\r" in cell


def _unquoted(cell: str) -> str:
    inner = cell[1:-1]
    return inner if cell == f'"{inner}"' and '"' not in inner else cell
