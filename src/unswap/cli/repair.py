"""`unswap repair`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from unswap.cli import options as shared
from unswap.errors import choose


def repair(
    context: Context,
    data: Annotated[str, Argument(help="A file, as for audit, or - for plain lines on stdin.")],
    method: Annotated[str, Option(help="The repair.")] = "mask-defense",
    out: Annotated[Path | None, Option(help="A .jsonl, .json, .csv, .tsv or .xlsx file.  [default: stdout]")] = None,
    every: shared.Every = None,
    alpha: Annotated[float | None, Option(help="How close a replacement must be, in deviations.  [default: 2]")] = None,
    max_edits: Annotated[int | None, Option(help="The most words to change in a text.  [default: 3]")] = None,
    lexicon: Annotated[Path | None, Option(help="Word vectors in place of the built-in ones.")] = None,
    masked_lm: shared.MaskedLM = None,
    precision: shared.Precision = "auto",
    device: shared.Device = None,
    text_column: shared.TextColumn = None,
    pair_column: shared.PairColumn = None,
    label_column: shared.LabelColumn = None,
    header: shared.Header = None,
    separator: shared.Separator = None,
    encoding: shared.Encoding = None,
) -> None:
    """Undo word swaps in texts. Every row and column is kept, and repaired_text and edits are added."""
    from unswap.data.write import check_output, json_line, write_rows

    if out:
        check_output(out, Path(data).expanduser())
    table = shared.table_from(data, context.params, labelled=False)

    from unswap.cli.console import progress, say
    from unswap.repairing import ADDED, repaired_rows
    from unswap.repairs import REPAIRS
    from unswap.report.terminal import visible

    settings = shared.present(every=every, alpha=alpha, n=max_edits, lexicon=lexicon, model=masked_lm)
    chosen = choose("repair", method, REPAIRS)(precision=precision, device=device, **settings)
    say(f"{table.name}: {table.columns}; lexicon {chosen.describe()['lexicon']}")
    if not out:
        for row in repaired_rows(table, chosen):
            line = row["repaired_text"] if data == "-" else json_line(row)
            sys.stdout.write((visible(line) if sys.stdout.isatty() else line) + "\n")
        return
    with progress() as update:

        def counted() -> Iterator[Any]:
            for done, row in enumerate(repaired_rows(table, chosen), 1):
                update("Repairing", done, None)
                yield row

        write_rows(out, [*table.names, *ADDED], counted())
    say(f"Saved in {out}.")
