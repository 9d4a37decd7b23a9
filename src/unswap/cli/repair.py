"""`unswap repair`."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from unswap.cli import options as shared
from unswap.cli.start_up import loading_for_good
from unswap.language.languages import DEFAULT_LANGUAGE

_WARM_UP = "A terrbile, wondrous day."  # with a typo and a rare word, so that a repair loads its tables and model


@shared.reads_data
@shared.tunes_repair
def repair_command(
    context: Context,
    data: Annotated[str, Argument(help="A file, as for audit, or - for plain lines on stdin.")],
    method: Annotated[str, Option("--method", "--repair", help="auto, decode, mask-defense or a folder.")] = "auto",
    out: Annotated[Path | None, Option(help="A .jsonl, .json, .csv, .tsv or .xlsx file.  [default: stdout]")] = None,
    lexicon: Annotated[Path | None, Option(help="Word vectors in place of the built-in ones.")] = None,
    language: Annotated[str, Option(help="That of the texts.")] = DEFAULT_LANGUAGE,
    precision: shared.Precision = "auto",
    device: shared.Device = None,
    ray: shared.Ray = None,
    workers: shared.Workers = None,
) -> None:
    """Undo swaps, typos and disguises. Every row and column is kept; repaired_text, edits and suspicion are added."""
    from unswap.data.write import check_output

    if out:
        for source in data, data.rpartition(":")[0]:  # a split may follow the name
            check_output(out, Path(source).expanduser())
    table = shared.table_from(data, context.params, labelled=False)
    with loading_for_good():
        from unswap.cli.console import say
        from unswap.language.load import load_lexicon
        from unswap.repairs.decoder import Decoder
        from unswap.repairs.repair_file import rows_through

        chosen = shared.repair_from(method, context.params, lexicon=lexicon, language=language)
        if not ray:
            chosen([_WARM_UP])

    if ray or isinstance(chosen, Decoder):
        say(str(table))
    else:
        # `describe` takes half a second to hash the model, but a user's lexicon could take longer to read again.
        lexicon_name = chosen.describe()["lexicon"] if lexicon else load_lexicon(None, language).name
        say(f"{table}; lexicon {lexicon_name}")
    with closing(rows_through(chosen, table, ray, workers, device)) as rows:
        if out:
            _save(rows, table.names, out)
        else:
            _print(rows, plain=data == "-")


def _print(rows: Iterator[Any], *, plain: bool) -> None:
    from unswap.data.write import json_line
    from unswap.results.report.terminal import visible

    if not sys.stdout.isatty():  # on Windows, a pipe or file would get a code page that lacks most characters
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    for row in rows:
        line = row["repaired_text"] if plain else json_line(row)
        sys.stdout.write((visible(line) if sys.stdout.isatty() else line) + "\n")


def _save(rows: Iterator[Any], names: list[str], out: Path) -> None:
    from unswap.cli.console import progress, say
    from unswap.data.write import write_rows
    from unswap.repairs.apply import ADDED

    with progress() as update:

        def counted() -> Iterator[Any]:
            for done, row in enumerate(rows, 1):
                update("Repairing", done, None)
                yield row

        write_rows(out, [*names, *ADDED], counted())
    say(f"Saved in {out}.")
