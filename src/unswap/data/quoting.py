"""Split lines into cells as the csv module does, except that a stray quote never swallows the rows after it."""

import importlib.util
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from unswap.data.streams import MAX_LINE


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
) -> Iterator[list[str]]:
    """`spaced` drops the spaces after a separator. `are_rows` tells if lines that quotes join are separate rows."""
    source = iter(lines)
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    while True:
        try:
            for cells in _CSV.reader(feed(), delimiter=separator, strict=True, skipinitialspace=spaced):
                if len(taken) > 1 and are_rows(taken):
                    break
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
        return any(cell in column for cell, column in [*zip(cells, seen), *zip(cells[::-1], seen[::-1])])

    def are_rows(lines: list[str]) -> bool:
        filled = [line for line in lines if line.strip()]
        if quotes_properly and len(filled) <= 2:
            return False
        return sum(map(is_row, filled)) > 0.7 * len(filled)

    return are_rows


def _has_line_break(cell: str) -> bool:
    return "\n" in cell or "\r" in cell


def _unquoted(cell: str) -> str:
    inner = cell[1:-1]
    return inner if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inner else cell
