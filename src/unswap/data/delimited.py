"""Split lines of CSV or TSV into cells, whichever separator and quoting they were saved with."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from unswap.data.columns import looks_like_labels, role
from unswap.text import MAX_CHARACTERS

SEPARATORS = "\t,;|"
SAMPLE = 500

csv.field_size_limit(max(csv.field_size_limit(), 20 * MAX_CHARACTERS))


def split_cells(lines: Iterator[str], separator: str | None, *, prose: bool) -> Iterator[list[str]]:
    """With `prose`, a file may be plain lines, whose commas and quotes are part of the text."""
    head = list(islice(lines, SAMPLE))
    if head and head[0].lower().startswith("sep=") and len(head[0].rstrip("\r\n")) == 5:  # Excel's own hint
        separator = head.pop(0)[4]
    separator = separator or _separator(head, prose)
    if separator:
        later = [cell for cells in _records(head, separator, False) for cell in cells[1:] if cell]
        spaced = sum(cell[0] == " " for cell in later) > 0.9 * len(later)  # typed as "a, b"
        return _records(chain(head, lines), separator, spaced)
    if prose:
        return ([line.rstrip("\r\n")] for line in chain(head, lines))
    return ([",".join(cells)] for cells in _records(chain(head, lines), ",", False))


def _separator(head: list[str], prose: bool) -> str | None:
    best, best_score = None, 0.0
    for separator in SEPARATORS:
        rows = [cells for cells in _records(head, separator) if any(cell.strip() for cell in cells)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        named = max(sum(role(cell) is not None for cell in cells) for cells in rows[:20]) > 1
        named |= any(len(cells) == width and any(role(cell) for cell in cells) for cells in rows[:20])
        labelled = any(looks_like_labels(column) for column in zip(*(c for c in rows if len(c) == width)))
        alone = len(rows[0]) == 1 and role(rows[0][0]) == "text"
        regular = count / len(rows)
        if named or (not alone and (regular > 0.5 if labelled else regular == 1 and not prose)):
            score = 2 * named + labelled / 2 + regular
            if score > best_score:
                best, best_score = separator, score
    return best


def _records(lines: Iterable[str], separator: str, spaced: bool = True) -> Iterator[list[str]]:
    """Like `csv.reader`, but a stray quote is text: it never swallows the lines that follow."""
    source, taken, again = iter(lines), list[str](), deque[str]()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=spaced):
                yield cells
                taken.clear()
            return
        except csv.Error:
            yield [_unquoted(cell) for cell in taken[0].rstrip("\r\n").split(separator)]
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def _unquoted(cell: str) -> str:
    inner = cell[1:-1]
    return inner if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inner else cell
