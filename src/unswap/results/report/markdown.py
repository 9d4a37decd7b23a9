"""Runs as Markdown, for a pull request."""

import re
from collections.abc import Sequence

from unswap.results.compare import compare
from unswap.results.report.tables import Table, comparison, gate_verdict, tables, tested, verdict
from unswap.results.report.terminal import visible
from unswap.results.result import Audit


def markdown(audits: Sequence[Audit]) -> str:
    audit = audits[-1]
    shown = tables(audit)
    if len(audits) > 1:
        lost = [new for _, new in compare(audits[0], audit).lost[:10]]
        rows = [[str(o.row), o.outcome, (o.adversarial_text or o.text_pair or o.text)[:200]] for o in lost]
        shown = [comparison(audits), Table("No longer robust", ["Row", "Now", "Text"], rows), *shown]
    headlines = [f"**{_inert(line)}**" for line in (gate_verdict(audit), verdict(audit)) if line]
    parts = [*headlines, *(_table(table) for table in shown if table.rows)]
    parts += [f"> **{check['name']}**: {check['detail']}" for check in audit.summary["checks"] if check["fired"]]
    parts.append("\n".join(f"- {name}: {_inert(value)}" for name, value in tested(audit).items()))
    return "\n\n".join(parts) + "\n"


def _table(table: Table) -> str:
    lines = [list(map(_inert, table.header)), ["---"] * len(table.header), *(map(_inert, row) for row in table.rows)]
    return "\n".join(
        [f"### {table.title}\n", *(f"| {' | '.join(line)} |" for line in lines), f"\n{table.note}"]
    ).strip()


def _inert(text: str) -> str:
    """No markup, and no link or mention, which GitHub makes even from escaped text unless it is code."""
    if re.search(r"[@#]\w|://|www\.", text):
        return "`" + visible(text).replace("`", "'").replace("|", "\\|") + "`"
    return re.sub(r"([\\`*_\[\]<>|~&$!])", r"\\\1", visible(text))
