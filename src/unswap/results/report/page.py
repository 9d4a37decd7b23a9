"""Runs as one self-contained HTML page."""

from collections.abc import Sequence
from math import log10
from pathlib import Path
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from unswap.files import replacing
from unswap.results.compare import compare
from unswap.results.figures import worst_cases
from unswap.results.report.tables import caveats, comparison, gate_verdict, segments, share, tables, tested, weak_words
from unswap.results.result import Audit


def write_page(audits: Sequence[Audit], path: Path) -> None:
    """The page is about the last run. With several, it opens by comparing each with the first."""
    audit = audits[-1]
    environment = Environment(loader=PackageLoader("unswap.results.report"), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template("report.html").render(
        s=audit.summary,
        share=share,
        caveats=caveats(audit),
        gate=gate_verdict(audit),
        comparison=comparison(audits) if len(audits) > 1 else None,
        tables=tables(audit),
        weak=[table for table in weak_words(audit) if table.rows],
        tested=tested(audit),
        charts=[
            _chart("Accuracy against words changed", "accuracy_by_words_changed", audits, logarithmic=False),
            _chart("Accuracy against queries", "accuracy_by_queries", audits, logarithmic=True),
        ],
        examples=_examples(audits),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def _chart(
    title: str,
    key: Literal["accuracy_by_words_changed", "accuracy_by_queries"],
    audits: Sequence[Audit],
    *,
    logarithmic: bool,
) -> dict[str, Any]:
    """Step curves in a box of 100 by 100."""
    curves = {f"{index + 1}. {audit.name}": audit.summary[key] for index, audit in enumerate(audits)}
    if len(audits) == 1:
        bare = audits[0].bare
        curves = (
            {"with the repair": audits[0].summary[key], "bare": bare.summary[key]}
            if bare
            else {"": audits[0].summary[key]}
        )
    most = max(int(budget) for curve in curves.values() for budget, _ in curve)
    if logarithmic:
        ticks = [10**power for power in range(len(str(most)) + 1)]
    else:
        step = most // 8 + 1
        ticks = list(range(0, most + step + 1, step))

    def x(budget: float) -> float:
        return round(100 * (log10(max(budget, 1)) / log10(ticks[-1]) if logarithmic else budget / ticks[-1]), 2)

    paths = {
        name: f"M0,{100 - 100 * curve[0][1]:.2f}" + "".join(f"H{x(b)}V{100 - 100 * a:.2f}" for b, a in curve) + "H100"
        for name, curve in curves.items()
    }
    return {"title": title, "paths": paths, "ticks": [(x(tick), f"{tick:,}") for tick in ticks]}


def _examples(audits: Sequence[Audit]) -> list[dict[str, Any]]:
    audit, changes = audits[-1], {}
    if len(audits) > 1:
        change = compare(audits[0], audit)
        changes = {new.row: "no longer robust" for _, new in change.lost} | {
            n.row: "now robust" for _, n in change.gained
        }
    bare = {outcome.row: outcome for outcome in worst_cases(audit.bare.outcomes)} if audit.bare else {}
    repairs = {(record["row"], record["attack"]): record for record in audit.repairs}
    examples = []
    for outcome in worst_cases(audit.outcomes):
        text = outcome.text if outcome.text_pair is None else outcome.text_pair
        example = {
            "row": outcome.row,
            "tags": list(filter(None, (outcome.outcome, changes.get(outcome.row)))),
            "note": outcome.reason or (outcome.attack if outcome.edits else ""),
            "label": outcome.label,
            "predicted": outcome.adversarial_label or outcome.predicted,
            "first": None if outcome.text_pair is None else outcome.text,
            "pieces": segments(text, outcome.edits),
        }
        if outcome.row in bare and (record := repairs.get((outcome.row, bare[outcome.row].attack))):
            pieces = segments(text, bare[outcome.row].edits)
            example["bare"] = {"pieces": pieces, "repaired": record["repaired_text"], "correct": record["correct"]}
        examples.append(example)
    return sorted(examples, key=lambda example: (len(example["tags"]) == 1, example["tags"][0] != "broken"))
