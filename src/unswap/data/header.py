"""Turn a grid of cells into named rows, finding the header if there is one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

from unswap.data.cells import (
    as_text,
    ends_like_a_sentence,
    is_date,
    is_number,
    key,
    looks_like_labels,
    looks_like_prose,
    name_parts,
    role,
    word_count,
)
from unswap.data.labels import missing_labels
from unswap.data.layout import Layout
from unswap.data.nested import Row
from unswap.data.streams import first_few
from unswap.errors import InputError, excerpt

Cells = list[str]
LOWEST_HEADER = 20  # rows from the top


class ShortLine(dict[str, Any]):
    """A row from a line with fewer cells than its table has columns."""


def named_rows(
    grid: Iterator[Sequence[Any]], layout: Layout, notes: list[str], *, are_lines: bool = False
) -> Iterator[Row]:
    """Empty rows are left out. So are titles above the header, which `notes` then mentions."""
    grid = (cells for cells in grid if any(cell is not None and str(cell).strip() for cell in cells))
    head = first_few(grid, lambda cells: sum(len(str(cell)) for cell in cells))
    if not head:
        return
    sample = [_stripped(cells) for cells in head]
    at = None if layout.header is False else _header_row(sample, layout)
    if at is None:
        header = []
        titles = _title_count_without_header(sample)
        head = head[titles:]
    else:
        header = sample[at]
        titles = _title_count(sample, at)
        head = head[titles:at] + head[at + 1 :]
    if titles:
        notes.append(f"{titles} title row(s) passed over, from {excerpt(' '.join(sample[0]).strip())}")
    width = len(header) or Counter(map(len, head)).most_common(1)[0][0]
    names = _names(header or [""] * width)
    for number, cells in enumerate(chain(head, grid)):
        if len(cells) > width and any(_stripped(cells[width:])):
            raise InputError(
                f"Row {number} has {len(cells)} cells where the table has {width}: {str(cells[0])[:40]!r}. "
                "Put quotes around a text that holds the separator, or name the right one with --separator."
            )
        repeats_header = width > 1 and header and header[-1] in str(cells[-1]) and _stripped(cells) == header
        if not repeats_header:  # as joined exports do
            row = dict(zip(names, cells))
            yield ShortLine(row) if are_lines and len(cells) < width else row


def _names(header: Cells) -> list[str]:
    names: list[str] = []
    for number, name in enumerate(header, 1):
        names.append(name if name and name not in names else f"{name or 'column'} {number}")
    return names


def _header_row(sample: list[Cells], layout: Layout) -> int | None:
    given = (layout.text_column, layout.label_column, *layout.label_columns)
    wanted = {key(name) for name in given if isinstance(name, str) and not name.isdecimal()} - {"none", ""}
    usual = Counter(map(_filled, sample)).most_common(1)[0][0]
    full = [index for index, cells in enumerate(sample[:LOWEST_HEADER]) if _filled(cells) >= min(usual, 2)]
    if not full:
        return None
    first = full[0]
    # Most rows have one cell in a file of plain texts, and also where most texts have no label.
    with_both_names = [index for index in full if {"text", "label"} <= set(map(role, sample[index]))]
    for index in full if usual > 1 else [first, *with_both_names]:
        known = [role(cell) is not None or key(cell) in wanted for cell in sample[index]]
        if any(known) and _is_named_header(sample, index, known, is_first=index == first):
            return index
    if layout.header or _is_unusual_header(sample[first], sample[first + 1 :], under_title=first > 0):
        return first
    return None


def _is_named_header(sample: list[Cells], index: int, known: list[bool], *, is_first: bool) -> bool:
    """A usual name is not enough: a text may be the word "message", and a label the word "comment"."""
    cells = sample[index]
    columns = _columns([other for other in sample if other != cells], len(cells))
    names = [(cell, column) for cell, column, usual in zip(cells, columns, known) if usual and cell not in column]
    if not names:
        return False
    if not is_first:
        return not _fits(cells, columns) and (len(names) > 1 or _are_names(cells))
    above_prose = any(looks_like_prose(column) for _, column in names)
    return len(names) > 1 or above_prose or _are_names(cells) or any(map(_names_numbers, cells, columns))


def _is_unusual_header(cells: Cells, below: list[Cells], *, under_title: bool) -> bool:
    numbers = [str(number) for number in range(len(cells))]
    if cells in (numbers, ["", *numbers[:-1]]):  # pandas numbers columns that have no names
        return len(cells) > 1
    columns = _columns(below, len(cells))
    above_words = [cell for cell, column in zip(cells, columns) if not _are_numbers(column)]
    if not _are_names(above_words) or any(map(is_number, cells)) or _fits(cells, columns):
        return False
    if any(map(_names_numbers, cells, columns)) or (not cells[0] and _are_numbers(columns[0])):
        return True
    # Each of these cells is either its column's name or a rare label.
    odd = [(cell, column) for cell, column in zip(cells, columns) if cell and _holds_labels(column)]
    if not odd:
        return False
    other_case = any(_case(cell) not in map(_case, column) for cell, column in odd)
    like_code = all(" " not in cell for cell in cells) and any(map(_has_usual_part, cells))
    if under_title or len(odd) > 1 or other_case or like_code:
        return True
    if max(map(word_count, cells)) <= 2:
        raise InputError(
            f"The first row, {', '.join(cells)!r}, could name the columns or be an example. "
            "Say which with --header or --no-header."
        )
    return False


def _holds_labels(column: Cells) -> bool:
    return len(set(column)) > 1 and looks_like_labels(column)


def _has_usual_part(name: str) -> bool:
    return any(map(role, name_parts(name)))


def _title_count_without_header(sample: list[Cells]) -> int:
    """A lone cell at the top is a title if it stands where the labels are. Elsewhere it is an unlabelled text."""
    count = next((index for index, cells in enumerate(sample) if _filled(cells) > 1), 0)
    labels = _columns(sample[count:], 1)[0]
    are_titles = all(cells[0] and cells[0] not in labels for cells in sample[:count])
    return count if are_titles and _holds_labels(labels) else 0


def _title_count(sample: list[Cells], at: int) -> int:
    """How many of the rows above the header are titles. Sorting a file moves its header below some examples."""
    columns = _columns(sample[at + 1 :], len(sample[at]))
    full = [index for index in range(at) if _filled(sample[index]) > 1]
    return full[0] if any(_fits(sample[index], columns) for index in full) else at


def _fits(cells: Cells, columns: list[Cells]) -> bool:
    """Whether a row has a label that other rows have, or a number where they have ids."""
    for cell, column in zip(cells, columns):
        if cell and cell.casefold() in map(str.casefold, column):
            return True
        if is_number(cell) and _are_numbers(column) and not looks_like_labels(column):
            return True
    return False


def _names_numbers(cell: str, column: Cells) -> bool:
    are_dates = bool(column) and all(map(is_date, column))
    if is_number(cell) or is_date(cell) or not (_are_numbers(column) or are_dates):
        return False
    return cell.casefold() not in missing_labels({})


def _are_numbers(column: Cells) -> bool:
    return bool(column) and all(map(is_number, column))


def _are_names(cells: Cells) -> bool:
    return all(word_count(cell) <= 4 and not (ends_like_a_sentence(cell) and len(cell) > 4) for cell in cells)


def _case(cell: str) -> tuple[bool, bool]:
    return cell.islower(), cell.isupper()


def _columns(rows: list[Cells], width: int) -> list[Cells]:
    """The filled cells of each of the first `width` columns."""
    columns = [[cell for cell in column if cell] for column in zip_longest(*rows)]
    return (columns + [[]] * width)[:width]


def _filled(cells: Cells) -> int:
    return sum(map(bool, cells))


def _stripped(cells: Sequence[Any]) -> Cells:
    return [as_text(cell).strip().removeprefix("\ufeff") for cell in cells]
