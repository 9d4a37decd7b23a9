"""`unswap report` and `unswap export`, which read finished runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def report_command(
    runs: Annotated[list[Path], Argument(help="Run folders. Later ones are compared with the first.")],
    out: Annotated[Path | None, Option(help="An .html page or a .md file.  [default: the terminal]")] = None,
) -> None:
    """Show a run again, or compare runs example by example."""
    from unswap.results.report.render import report

    report(runs, out)


def export_command(
    run: Annotated[Path, Argument(help="A run folder.")],
    out: Annotated[Path, Option(help="A new .jsonl, .json, .csv, .tsv or .xlsx file.")],
    kind: Annotated[str, Option("--as", help="training: the wins as labelled rows. textattack: its log.")] = "training",
) -> None:
    """Write a run's wins as training rows, or its outcomes as TextAttack's CSV log."""
    from unswap.results.report.export import export

    export(run, out, kind=kind)
