"""`unswap.report`: show finished runs in the form that the caller names."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from unswap.errors import InputError
from unswap.files import write_text
from unswap.results.report.markdown import markdown
from unswap.results.report.page import write_page
from unswap.results.report.terminal import show
from unswap.results.result import Audit, as_audit


def report(runs: str | Path | Audit | Sequence[str | Path | Audit], out: str | Path | None = None) -> None:
    """Show a run again, or compare runs text by text.

    Args:
        runs: An audit or its folder, or a list of those. Later ones are compared with the first.
        out: An .html page or a .md file to write. Without it, the report is printed.

    Example:
        unswap.report(["runs/released", "runs/candidate"], "comparison.md")
    """
    given = [runs] if isinstance(runs, str | Path | Audit) else runs
    audits = [as_audit(run) for run in given]
    if not audits:
        raise InputError("Name at least one run.")
    if not out:
        show(audits, Console())
        return
    path = Path(out)
    if path.suffix.lower() == ".html":
        write_page(audits, path)
    elif path.suffix.lower() == ".md":
        write_text(path, markdown(audits))
    else:
        raise InputError(f"Cannot write {path}. Name a file that ends in .html or .md.")
