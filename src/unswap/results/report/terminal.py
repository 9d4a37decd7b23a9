"""Print runs to a terminal. Users' text never becomes markup or an escape code."""

from collections.abc import Sequence

import regex
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from unswap.core.outcome import Outcome
from unswap.results.figures import worst_cases
from unswap.results.report.pieces import pieces
from unswap.results.report.proofs import proof_tables
from unswap.results.report.table import ReportTable
from unswap.results.report.tables import comparisons, tables
from unswap.results.report.wording import gate_verdict, headline, what_was_tested
from unswap.results.result import Audit

EXAMPLES = 4
CONTEXT = 60  # characters shown on each side of an edit


def visible(text: str) -> str:
    """Spell out control and invisible characters."""
    return regex.sub(
        r"[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\U000e0100-\U000e01ef]", lambda found: ascii(found[0]).strip("'"), text
    )


def show(audits: Sequence[Audit], console: Console) -> None:
    """One run, or the comparison of several."""
    if len(audits) > 1:
        for table in comparisons(audits):
            show_table(table, console)
    else:
        show_run(audits[0], console)


def show_run(audit: Audit, console: Console, baseline: Audit | None = None) -> None:
    """The gate's verdict comes last, where a build's log ends."""
    console.print(Text(visible(headline(audit)), "bold"))
    for table in [*proof_tables(audit), *tables(audit)]:
        show_table(table, console)
    _show_examples(audit, console)
    _show_checks(audit, console)
    console.print()
    for title, line in what_was_tested(audit).items():
        console.print(Text(visible(f"{title}: {line}"), "dim"), soft_wrap=True)
    if baseline:
        show([baseline, audit], console)
    verdict = gate_verdict(audit)
    if verdict:
        style = "bold green" if audit.passed else "bold red"
        console.print(Text("\n" + visible(verdict), style), soft_wrap=True)


def show_table(table: ReportTable, console: Console) -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(table.header):
        grid.add_column(Text(visible(name)), justify="left" if index in table.prose else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(visible(cell)) for cell in row))
    console.print(Text(f"\n{table.title}", "bold"))
    console.print(grid)
    if table.note:
        console.print(Text(visible(table.note), "dim"))


def _show_examples(audit: Audit, console: Console) -> None:
    wins = [outcome for outcome in worst_cases(audit.outcomes) if outcome.outcome == "broken"]
    wins.sort(key=lambda win: (len(win.edits), win.row))
    if audit.is_guard:
        wins = _one_of_each_kind(wins)
    if wins:
        console.print(Text("\nExamples", "bold"))
    for win in wins[:EXAMPLES]:
        console.print(_evasion(win) if audit.summary["threat_limits"].get("evasion") else _example(win))


def _show_checks(audit: Audit, console: Console) -> None:
    fired = [check for check in audit.summary["checks"] if check["fired"]]
    console.print(Text(f"\nChecks for false robustness: {len(fired) or 'none'} fired", "bold"))
    for check in fired:
        console.print(Text(f"  {check['name']}: {check['detail']}", "yellow"))


def _one_of_each_kind(wins: list[Outcome]) -> list[Outcome]:
    first: dict[str, Outcome] = {}
    for win in wins:
        first.setdefault(win.trick or win.attack, win)
    return list(first.values())


def _evasion(win: Outcome) -> Text:
    """Every word may have changed, so the edits are not marked."""
    shown = _shortened(visible(win.adversarial_text or ""))
    return Text.assemble(f"  row {win.row}, ", (visible(win.trick or win.attack), "bold"), f": {shown}")


def _example(win: Outcome) -> Text:
    line = Text(visible(f"  {win.label} -> {win.adversarial_label}: "))
    for piece in pieces(win):
        if piece.new is None:
            line.append(visible(_shortened(piece.old)))
        else:
            old = Text(visible(piece.old), "red")
            new = Text(visible(piece.new), "bold green")
            line.append(Text.assemble("[", old, " -> ", new, "]"))
    return line


def _shortened(text: str) -> str:
    return text if len(text) <= 2 * CONTEXT else f"{text[:CONTEXT]} ... {text[-CONTEXT:]}"
