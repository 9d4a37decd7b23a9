"""`unswap report` and `unswap export`, which read finished runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unswap.errors import InputError, choose


def report(
    runs: Annotated[list[Path], Argument(help="Run folders. Later ones are compared with the first.")],
    out: Annotated[Path | None, Option(help="An .html page or a .md file.  [default: the terminal]")] = None,
) -> None:
    """Show a run again, or compare runs example by example."""
    from rich.console import Console

    from unswap.files import replacing
    from unswap.results.report.markdown import markdown
    from unswap.results.report.page import write_page
    from unswap.results.report.terminal import show
    from unswap.results.result import Audit

    audits = [Audit.load(run) for run in runs]
    if not out:
        show(audits, Console())
    elif out.suffix.lower() == ".html":
        write_page(audits, out)
    elif out.suffix.lower() == ".md":
        with replacing(out) as scratch:
            scratch.write_text(markdown(audits), encoding="utf-8", errors="backslashreplace")
    else:
        raise InputError(f"Cannot write {out}. Name a file that ends in .html or .md.")


def export(
    run: Annotated[Path, Argument(help="A run folder.")],
    out: Annotated[Path, Option(help="A new .jsonl, .json, .csv, .tsv or .xlsx file.")],
    kind: Annotated[str, Option("--as", help="training: the wins as labelled rows. textattack: its log.")] = "training",
) -> None:
    """Write a run's wins as training rows, or its outcomes as TextAttack's CSV log."""
    from unswap.data.write import write_rows
    from unswap.results.report.export import EXPORTS
    from unswap.results.result import Audit

    if out.exists():
        raise InputError(f"{out} exists. Choose another --out, or delete it.")
    rows = list(choose("export", kind, EXPORTS)(Audit.load(run)))
    if not rows:
        raise InputError(f"{run} has no wins to export.")
    write_rows(out, list(rows[0]), rows)
