"""The job behind `unswap repair`: stream a table through a repair."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from unswap.core.text import check_text, last_field
from unswap.data.columns import Row
from unswap.data.table import Table
from unswap.errors import InputError
from unswap.repairs.repair import Repaired

ADDED = ("repaired_text", "edits", "suspicion")
BLOCK = 16_000  # characters repaired at once: enough to fill batches, and few enough to show progress


def repaired_rows(table: Table, repair: Callable[[Iterable[Any]], Iterable[list[Repaired]]]) -> Iterator[Row]:
    """Every row of `table`, in order, with ADDED columns. `repair` maps lists of texts to their results, in order."""
    waiting: deque[Row] = deque()  # read, and not yet repaired

    def texts() -> Iterator[str]:
        for number, row in enumerate(table.rows):
            for name in ADDED:
                if name in row:
                    raise InputError(f"{table.name} already has a column {name!r}, which would be lost. Rename it.")
            text = last_field(table.columns.input(row))
            check_text(text, f"Row {number}")
            waiting.append(row)
            yield text

    for results in repair(_blocks(texts())):
        for result in results:
            yield {**waiting.popleft(), **result.to_json()}


def _blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    block = []
    size = 0
    for text in texts:
        block.append(text)
        size += len(text) + 1  # so that empty texts fill a block too
        if size >= BLOCK:
            yield block
            block = []
            size = 0
    if block:
        yield block
