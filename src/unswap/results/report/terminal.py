"""Print runs to a terminal. Users' text never becomes markup or an escape code."""

from collections.abc import Sequence

import regex
from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from unswap.core.outcome import Outcome
from unswap.results.figures import worst_cases
from unswap.results.report.tables import Table, comparison, gate_verdict, segments, tables, tested, verdict
from unswap.results.result import Audit

EXAMPLES, CONTEXT = 4, 60


def visible(text: str) -> str:
    """Spell out control and invisible characters."""
    return regex.sub(r"[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]", lambda found: ascii(found[0])[1:-1], text)


def show(audits: Sequence[Audit], console: Console) -> None:
    """One run, or the comparison of several."""
    if len(audits) > 1:
        show_table(comparison(audits), console)
    else:
        show_run(audits[0], console)


def show_run(audit: Audit, console: Console, baseline: Audit | None = None) -> None:
    """The gate's verdict comes last, where a build's log ends."""
    _show_figures(audit, console)
    if baseline:
        show_table(comparison([baseline, audit]), console)
    if line := gate_verdict(audit):
        console.print(Text("\n" + visible(line), "bold green" if audit.passed else "bold red"), soft_wrap=True)


def _show_figures(audit: Audit, console: Console) -> None:
    console.print(Text(visible(verdict(audit)), "bold"))
    for table in tables(audit):
        show_table(table, console)
    wins = [outcome for outcome in worst_cases(audit.outcomes) if outcome.outcome == "broken"]
    if wins:
        console.print(Text("\nExamples", "bold"))
    for win in sorted(wins, key=lambda outcome: (len(outcome.edits), outcome.row))[:EXAMPLES]:
        console.print(_example(win))
    fired = [check for check in audit.summary["checks"] if check["fired"]]
    console.print(Text(f"\nChecks for false robustness: {len(fired) or 'none'} fired", "bold"))
    for check in fired:
        console.print(Text(f"  {check['name']}: {check['detail']}", "yellow"))
    for reason, count in list(audit.summary["untested_reasons"].items())[:5]:
        console.print(Text(visible(f"  {count} untested: {reason}")[:200]))
    console.print()
    for name, value in tested(audit).items():
        console.print(Text(visible(f"{name}: {value}"), "dim"), soft_wrap=True)


def show_table(table: Table, console: Console) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(table.header):
        grid.add_column(Text(visible(name)), justify="right" if index else "left", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(visible(cell)) for cell in row))
    console.print(Text(f"\n{table.title}", "bold"), grid, *([Text(table.note, "dim")] if table.note else []), sep="\n")


def _example(win: Outcome) -> Text:
    line = Text(visible(f"  {win.label} -> {win.adversarial_label}: "))
    for old, new in segments(win.text_pair or win.text, win.edits):
        if new is None:
            line.append(visible(old if len(old) <= 2 * CONTEXT else f"{old[:CONTEXT]} ... {old[-CONTEXT:]}"))
        else:
            line.append(Text.assemble("[", (visible(old), "red"), " -> ", (visible(new), "bold green"), "]"))
    return line
