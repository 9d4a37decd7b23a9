"""Runs as one self-contained HTML page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from unswap.core.outcome import Outcome
from unswap.files import write_text
from unswap.results.compare import compare
from unswap.results.figures import worst_cases
from unswap.results.report.charts import BOX, Chart, bounds_chart, cutoff_chart, step_chart
from unswap.results.report.pieces import pieces
from unswap.results.report.proofs import proof_tables
from unswap.results.report.tables import comparisons, tables, weak_words
from unswap.results.report.wording import (
    caveats,
    defense_noun,
    ease_of_evasion,
    gate_verdict,
    guarded,
    percent,
    what_is_proved,
    what_was_tested,
)
from unswap.results.result import Audit


def write_page(audits: Sequence[Audit], path: Path) -> None:
    """The page is about the last run. With several, it opens by comparing each with the first."""
    audit = audits[-1]
    environment = Environment(loader=PackageLoader("unswap.results.report"), autoescape=True, undefined=StrictUndefined)
    page = environment.get_template("report.html").render(
        summary=audit.summary,
        is_guard=audit.is_guard,
        was_attacked=audit.was_attacked,
        guarded=guarded(audit) if audit.is_guard else None,
        ease=ease_of_evasion(audit),
        percent=percent,
        caveats=caveats(audit),
        gate=gate_verdict(audit),
        comparisons=comparisons(audits) if len(audits) > 1 else [],
        charts=_charts(audits) if audit.was_attacked and not audit.is_guard else [],
        trade_off=_trade_off(audit) if audit.is_guard else None,
        noun=defense_noun(audit.summary),
        what_is_proved=what_is_proved(audit),
        proof_chart=_proof_chart(audit),
        proof_tables=proof_tables(audit),
        tables=tables(audit),
        weak_words=[] if audit.is_guard else weak_words(audit),
        what_was_tested=what_was_tested(audit),
        examples=_examples(audits),
    )
    write_text(path, page)


def _charts(audits: Sequence[Audit]) -> list[Chart]:
    first = audits[0]
    if len(audits) > 1:
        runs = {f"{number}. {audit.name}": audit for number, audit in enumerate(audits, 1)}
    elif first.bare:
        runs = {f"with the {defense_noun(first.summary)}": first, "bare": first.bare}
    else:
        runs = {"": first}  # a lone curve needs no legend
    by_words = {name: run.summary["accuracy_by_words_changed"] for name, run in runs.items()}
    by_queries = {name: run.summary["accuracy_by_queries"] for name, run in runs.items()}
    return [
        step_chart("Accuracy against words changed", "the most words changed in a text", by_words, logarithmic=False),
        step_chart("Accuracy against queries", "the most queries spent on a text", by_queries, logarithmic=True),
    ]


def _proof_chart(audit: Audit) -> Chart | None:
    proof = audit.summary.get("proof")
    if not proof:
        return None
    curves = {"proved (at least)": [[bounds["words"], bounds["proved"]] for bounds in proof["curve"]]}
    if audit.was_attacked:
        curves["not broken (at most)"] = [[bounds["words"], bounds["unbroken"] or 0] for bounds in proof["curve"]]
    chart = bounds_chart("Proved against words changed", "words changed, as the proof counts them", curves)
    return replace(chart, marker=BOX * proof["words"] / proof["curve"][-1]["words"])


def _trade_off(audit: Audit) -> Chart:
    guard = audit.summary["guard"]
    assert guard
    points = audit.summary["trade_off"]
    curves = {"caught when clean": [[point["cutoff"], point["caught_clean"]] for point in points]}
    if audit.was_attacked:
        curves["caught under attack"] = [[point["cutoff"], point["caught_attacked"] or 0] for point in points]
    if audit.false_alarm_rate is not None:
        curves["false alarms"] = [[point["cutoff"], point["false_alarms"] or 0] for point in points]
    return cutoff_chart(curves, guard["cutoff"])


def _examples(audits: Sequence[Audit]) -> list[dict[str, Any]]:
    """What report.js shows of each text. Those that changed since the first run lead, and then the broken ones."""
    audit = audits[-1]
    changes = _changes(audits[0], audit) if len(audits) > 1 else {}
    bare_attacks = _repaired_bare_attacks(audit)
    outcomes = worst_cases(audit.outcomes)
    outcomes.sort(key=lambda outcome: (outcome.row not in changes, outcome.outcome != "broken"))
    return [_example(outcome, changes.get(outcome.row), bare_attacks.get(outcome.row)) for outcome in outcomes]


def _example(outcome: Outcome, change: str | None, bare_attack: dict[str, Any] | None) -> dict[str, Any]:
    winner = outcome.trick or (outcome.attack if outcome.edits else "")
    return {
        "row": outcome.row,
        "tags": [outcome.outcome, change] if change else [outcome.outcome],
        "note": outcome.reason or winner,
        "label": outcome.label,
        "predicted": outcome.adversarial_label or outcome.predicted,
        "first": None if outcome.text_pair is None else outcome.text,
        "pieces": pieces(outcome),
        "bare": bare_attack,
    }


def _changes(baseline: Audit, audit: Audit) -> dict[int, str]:
    comparison = compare(baseline, audit)
    lost = {now.row: "no longer robust" for _, now in comparison.lost}
    gained = {now.row: "now robust" for _, now in comparison.gained}
    return lost | gained


def _repaired_bare_attacks(audit: Audit) -> dict[int, dict[str, Any]]:
    """By row, the win against the bare model and what the repair made of it."""
    if not audit.bare:
        return {}
    records = {(record["row"], record["attack"]): record for record in audit.repairs}
    found = {}
    for outcome in worst_cases(audit.bare.outcomes):
        record = records.get((outcome.row, outcome.attack))
        if record:
            repaired = record["repaired_text"]
            found[outcome.row] = {"pieces": pieces(outcome), "repaired": repaired, "correct": record["correct"]}
    return found
