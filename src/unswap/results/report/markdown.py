"""Runs as Markdown, for a pull request."""

import re
from collections.abc import Iterable, Sequence

from unswap.core.text import last_field
from unswap.results.compare import compare
from unswap.results.report.proofs import proof_tables
from unswap.results.report.table import ReportTable
from unswap.results.report.tables import comparisons, tables
from unswap.results.report.terminal import visible
from unswap.results.report.wording import gate_verdict, headline, what_was_tested
from unswap.results.result import Audit

MOST_LOST = 10  # texts
LONGEST_TEXT = 200  # characters

_LINK_OR_MENTION = re.compile(r"[@#]\w|://|www\.")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")


def markdown(audits: Sequence[Audit]) -> str:
    """It is about the last run. With several, it opens by comparing each with the first."""
    audit = audits[-1]
    shown = [*proof_tables(audit), *tables(audit)]
    if len(audits) > 1:
        shown = [*comparisons(audits), _no_longer_robust(audits[0], audit), *shown]
    blocks = [f"**{_inert(line)}**" for line in (gate_verdict(audit), headline(audit)) if line]
    blocks += [_table(table) for table in shown if table.rows]
    blocks += [f"> **{check['name']}**: {check['detail']}" for check in audit.summary["checks"] if check["fired"]]
    blocks.append("\n".join(f"- {title}: {_inert(line)}" for title, line in what_was_tested(audit).items()))
    return "\n\n".join(blocks) + "\n"


def _no_longer_robust(baseline: Audit, audit: Audit) -> ReportTable:
    rows = []
    for _, now in compare(baseline, audit).lost[:MOST_LOST]:
        text = now.adversarial_text or last_field(now.input)
        rows.append([str(now.row), now.outcome, text[:LONGEST_TEXT]])
    return ReportTable("No longer robust", ["Row", "Now", "Text"], rows)


def _table(table: ReportTable) -> str:
    rule = ["---"] * len(table.header)
    lines = [f"### {table.title}", "", _row(table.header), _row(rule), *map(_row, table.rows)]
    if table.note:
        lines += ["", _inert(table.note)]
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_inert, cells))} |"


def _inert(text: str) -> str:
    """No markup, and no link or mention, which GitHub makes even from escaped text unless it is code."""
    if _LINK_OR_MENTION.search(text):
        code = visible(text).replace("`", "'").replace("|", "\\|")
        return f"`{code}`"
    return _MARKUP.sub(lambda found: "\\" + found[0], visible(text))
