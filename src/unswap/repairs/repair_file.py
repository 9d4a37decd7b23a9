"""`unswap.repair_file`: repair every row of a table, and save the result."""

from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import Any

from unswap.cluster import pool
from unswap.cluster.start import LOCAL
from unswap.data.columns import Row
from unswap.data.layout import Layout
from unswap.data.table import Table, read_table
from unswap.data.write import check_output, write_rows
from unswap.language.language import Language
from unswap.repairs.apply import ADDED, repaired_rows
from unswap.repairs.options import RepairOptions
from unswap.repairs.repair import Repair


def repair_file(
    data: Any,
    out: str | Path,
    *,
    method: str | Path | Repair = "auto",
    threshold: float | None = None,
    every: int | None = None,
    alpha: float | None = None,
    max_edits: int | None = None,
    masked_lm: str | None = None,
    lexicon: str | Path | None = None,
    language: str | Language | None = None,
    precision: str = "auto",
    device: str | None = None,
    ray: str | bool | None = None,
    workers: int | None = None,
    **layout: Any,
) -> None:
    """Undo swaps, typos and disguises. Every row and column is kept; repaired_text, edits and suspicion are added.

    Args:
        data: The rows, in any form that `unswap.audit` takes. No labels are needed.
        out: A .jsonl, .json, .csv, .tsv or .xlsx file. It cannot be `data`.
        method: "auto", "decode", "mask-defense", a fitted repair's folder, or a repair.
        threshold: For "auto", "decode" or a fitted repair, the least confidence for an edit.
        every: For "mask-defense", mask every k-th word at once.
        alpha: For "mask-defense", how close a replacement must be.
        max_edits: For "mask-defense", the most words to change.
        masked_lm: The repair's masked language model.
        lexicon: Word vectors in place of the language's own.
        language: That of the texts.
        precision: "auto", "fp32", "bf16", "fp16" or "int8".
        device: Such as "cpu" or "cuda:1".
        ray: A Ray cluster's address, or True for a local one.
        workers: How many of Ray's workers to use.
        **layout: How to read `data`: the fields of `Layout`, such as `text_column`.

    Example:
        unswap.repair_file("messages.csv", "repaired.csv", text_column="body")
    """
    out = Path(out)
    check_output(out, data)
    table = read_table(data, Layout(**layout), labelled=False)
    options = RepairOptions(threshold=threshold, every=every, alpha=alpha, max_edits=max_edits, repair_lexicon=lexicon)
    repair = options.open(method, masked_lm, language=language, precision=precision, device=device)
    address = LOCAL if ray is True else ray or None
    write_rows(out, [*table.names, *ADDED], rows_through(repair, table, address, workers, device))


def rows_through(
    repair: Repair, table: Table, address: str | None, workers: int | None, device: str | None
) -> Generator[Row, None, None]:
    """The repaired rows, in order. With an `address`, Ray's workers repair them."""
    if address == LOCAL:
        repair.describe()  # downloads the repair's model, which a local Ray's workers cannot do
    with pool.workers(address, lambda: repair, count=workers, device=device) as running:
        yield from repaired_rows(table, partial(running.map, ordered=True) if running else partial(map, repair))
