"""Turn a grid of cells into named rows, finding the header if there is one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from unswap.data.columns import Row, as_text, is_number, key, looks_like_labels, role
from unswap.data.layout import Layout
from unswap.errors import InputError


def named_rows(grid: Iterator[Sequence[Any]], layout: Layout) -> Iterator[Row]:
    """Empty rows, and titles above the header, are left out."""
    grid = (cells for cells in grid if any(cell is not None and str(cell).strip() for cell in cells))
    head = list(islice(grid, 500))
    if not head:
        return
    sample = [[as_text(cell).strip() for cell in cells] for cells in head]
    at = None if layout.header is False else _header_row(sample, layout)
    header = [] if at is None else sample[at]
    body = head if at is None else head[at + 1 :]
    width = len(header) or Counter(map(len, body)).most_common(1)[0][0]
    names: list[str] = []
    for index, name in enumerate(header or [""] * width):
        names.append(name if name and name not in names else f"{name or 'column'} {index + 1}")
    for number, cells in enumerate(chain(body, grid)):
        if len(cells) > width and any(as_text(cell).strip() for cell in cells[width:]):
            raise InputError(
                f"Row {number} has {len(cells)} cells where the table has {width}: {str(cells[0])[:40]!r}. "
                "Put quotes around a text that holds the separator, or name the right one with --separator."
            )
        if at is None or cells != head[at]:  # joined exports repeat their header
            yield dict(zip(names, cells))


def _header_row(sample: list[list[str]], layout: Layout) -> int | None:
    wanted = {key(name) for name in (layout.text_column, layout.label_column) if name and not name.isdecimal()}
    filled = Counter(sum(map(bool, cells)) for cells in sample).most_common(1)[0][0]
    full = [index for index, cells in enumerate(sample[:20]) if sum(map(bool, cells)) >= min(filled, 2)]

    def known(index: int) -> int:
        # A label such as "comment" recurs in its column; a header cell does not.
        others = [cells for cells in sample if cells != sample[index]]
        return sum(
            (role(cell) is not None or key(cell) in wanted) and cell not in _column(others, column)
            for column, cell in enumerate(sample[index])
        )

    if not full:
        return None
    best = max(full if filled > 1 else full[:1], key=known)
    # One usual name is too little to take the rows above it for a title, unless they are shaped like one.
    if known(best) > (best > full[0] and "text" not in map(role, sample[best]) and not wanted) and _could_be_names(
        sample[best]
    ):
        return best
    first = full[0]
    return first if layout.header or _unlike_its_columns(sample[first], sample[first + 1 :]) else None


def _unlike_its_columns(cells: list[str], below: list[list[str]]) -> bool:
    if not _could_be_names(cells) or any(is_number(cell) for cell in cells):
        return cells == [str(i) for i in range(len(cells))] or cells == ["", *map(str, range(len(cells) - 1))]
    for index, cell in enumerate(cells):
        column = [value.casefold() for value in _column(below, index) if value]
        if cell and column and all(map(is_number, column)):
            return True
        if cell and len(set(column)) > 1 and looks_like_labels(column) and cell.casefold() not in column:
            return True
    return False


def _could_be_names(cells: list[str]) -> bool:
    return any(role(cell) == "text" for cell in cells) or all(len(cell.split()) <= 4 for cell in cells)


def _column(rows: list[list[str]], index: int) -> list[str]:
    return [cells[index] for cells in rows if index < len(cells)]
