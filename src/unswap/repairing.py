"""The job behind `unswap repair`: stream a table through a repair."""

from collections.abc import Iterator
from dataclasses import asdict

from unswap.data.columns import Row
from unswap.data.table import Table
from unswap.errors import InputError
from unswap.repairs.repair import Repair
from unswap.text import check_text, last_field

ADDED = ("repaired_text", "edits")
BLOCK = 8000  # characters repaired at once: enough to fill batches, and few enough to show progress


def repaired_rows(table: Table, repair: Repair) -> Iterator[Row]:
    """Every row of `table`, in order, with ADDED columns."""
    block: list[tuple[Row, str]] = []
    size = 0
    for number, row in enumerate(table.rows):
        if taken := [name for name in ADDED if name in row]:
            raise InputError(f"{table.name} already has a column {taken[0]!r}, which would be lost. Rename it.")
        text = last_field(table.columns.input(row))
        check_text(text, f"Row {number}")
        block.append((row, text))
        size += len(text) + 1
        if size >= BLOCK:
            yield from _repaired(block, repair)
            block, size = [], 0
    yield from _repaired(block, repair)


def _repaired(block: list[tuple[Row, str]], repair: Repair) -> Iterator[Row]:
    for (row, _), result in zip(block, repair([text for _, text in block])):
        yield {**row, "repaired_text": result.text, "edits": [asdict(edit) for edit in result.edits]}
