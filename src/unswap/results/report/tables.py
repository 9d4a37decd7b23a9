"""A run's figures as small tables of strings, which the terminal, the page and Markdown all show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from unswap.core.text import Edit
from unswap.results.compare import compare
from unswap.results.figures import worst_cases
from unswap.results.result import Audit


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def share(value: float | None, interval: Sequence[float] | None = None) -> str:
    if value is None:
        return "-"
    return f"{value:.1%}" + (f" ({interval[0]:.0%} to {interval[1]:.0%})" if interval else "")


def verdict(audit: Audit) -> str:
    s = audit.summary
    goal = f" aiming at {s['target']}" if s["target"] else ""
    through = f" through {s['repair']['name']}" if s["repair"] else ""
    reference = "" if s["labelled"] else ", taking the model's own predictions as labels"
    sentences = [
        f"Accuracy under attack{through}{goal}: {share(s['robust_accuracy'], s['robust_interval'])} "
        f"on {s['examples']:,} texts{reference}.",
        f"Clean accuracy: {share(s['clean_accuracy'])}.",
        *caveats(audit),
    ]
    return " ".join(sentences)


def caveats(audit: Audit) -> list[str]:
    """What the headline figure leaves out."""
    s = audit.summary
    found = []
    if s["untested"]:
        ceiling = (s["survived"] + s["untested"]) / s["examples"]
        found.append(f"{s['untested']:,} untested texts are unknown: if they all held, it would be {share(ceiling)}.")
    if s["labelled"] and (others := s.get("other_classes")):
        accuracy = share(others["accuracy"], others["interval"])
        found.append(f"Clean accuracy on {others['texts']:,} texts of the other labels: {accuracy}.")
    return found


def gate_verdict(audit: Audit) -> str | None:
    gate = audit.summary.get("gate")
    if not gate:
        return None
    if gate["passed"]:
        return f"Gate passed: {' and '.join(gate['asked'])}."
    return f"Gate failed: {'; '.join(gate['failures'])}."


def tables(audit: Audit) -> list[Table]:
    s = audit.summary
    found = []
    if audit.bare:
        rows = [[name, *_accuracies(run)] for name, run in (("with the repair", s), ("bare", s["bare"]))]
        found.append(Table("What the repair wins back", ["Model", "Clean", "Under attack"], rows))
    rows = [
        [
            name,
            f"{attack['broken']} of {attack['attacked']}",
            share(attack["accuracy_under_attack"], attack["interval"]),
            f"{attack['mean_queries']:.0f}",
            share(attack["mean_changed"]) if attack["broken"] else "-",
        ]
        for name, attack in s["attacks"].items()
    ]
    note = "Each attack gets the texts that survived those above it." if s["suite"] else "Each attack gets every text."
    found.append(Table("Attacks", ["Attack", "Broke", "Accuracy left", "Queries", "Words changed"], rows, note))
    rows = [[name, str(own["examples"]), *_accuracies(own), str(own["untested"])] for name, own in s["classes"].items()]
    found.append(Table("Classes", ["Class", "Texts", "Clean", "Under attack", "Unknown"], rows))
    if audit.bare:
        parts = {"clean texts": s["repaired"]["clean"], **s["repaired"]["attacks"]}
        rows = [
            [name, str(p["texts"]), share(p["correct"], p["interval"]), share(p["control"]), f"{p['similarity']:.3f}"]
            for name, p in parts.items()
            if p["texts"]
        ]
        header = ["Input", "Texts", "Right after repair", "After random swaps", "Similarity"]
        note = "These attacks did not know of the repair, so this table flatters it."
        found.append(Table("Repairing attacks on the bare model", header, rows, note))
    return found


def comparison(audits: Sequence[Audit]) -> Table:
    """Each later run against the first."""
    rows = [[audits[0].name, *_accuracies(audits[0].summary), "-", "-", "-", "baseline"]]
    for audit in audits[1:]:
        change = compare(audits[0], audit)
        p_better = compare(audit, audits[0]).p_worse
        judged = f"worse (p = {change.p_worse:.2g})" if change.is_worse else "within noise"
        judged = f"better (p = {p_better:.2g})" if compare(audit, audits[0]).is_worse else judged
        counts = [len(change.gained), len(change.lost), change.tested.worse]
        rows.append([audit.name, *_accuracies(audit.summary), *map(str, counts), judged])
    header = ["Run", "Clean", "Under attack", "Now robust", "No longer robust", "Now unknown", "Paired test"]
    return Table("Comparison", header, rows, "Compared text by text, with McNemar's exact test.")


def weak_words(audit: Audit, most: int = 10) -> list[Table]:
    edits = [edit for outcome in worst_cases(audit.outcomes) for edit in outcome.edits]
    words = Counter(edit.old.lower() for edit in edits).most_common(most)
    swaps = Counter((edit.old.lower(), edit.new.lower()) for edit in edits).most_common(most)
    return [
        Table("Words edited most", ["Word", "Wins"], [[word, str(count)] for word, count in words]),
        Table("Swaps that win most", ["Word", "Became", "Wins"], [[*swap, str(count)] for swap, count in swaps]),
    ]


def tested(audit: Audit) -> dict[str, str]:
    s, limits = audit.summary, audit.summary["threat_limits"]
    cap = f", at most {limits['max_changed']:.0%} of words changed" if limits["max_changed"] else ""
    left_out = f", {s['unlabelled_rows']:,} unlabelled rows left out" if s["unlabelled_rows"] else ""
    return {
        "Model": s["model"] + (f" (revision {s['revision']})" if s["revision"] else ""),
        **({"Repair": ", ".join(f"{k} {v}" for k, v in s["repair"].items() if v is not None)} if s["repair"] else {}),
        "Data": f"{s['data']} ({s['columns']}{left_out})",
        "Threat": s["threat"] + cap,
        "Attacks": s["suite"] or ", ".join(s["attack_names"]),
        "Lexicon": s["lexicon"],
        "Helper models": f"{s['encoder']} and {s['masked_lm']}",
        **({"Reused": f"{s['reused']:,} outcomes that were stored earlier"} if s.get("reused") else {}),
        "Run": f"seed {s['seed']}, searched in {s['precision']}, {s['seconds']:.0f} s, unswap {s['version']}",
    }


def segments(text: str, edits: Sequence[Edit]) -> list[tuple[str, str | None]]:
    """`text` in pieces, each with what it became, or None if it stayed."""
    pieces: list[tuple[str, str | None]] = []
    at = 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        pieces += [(text[at : edit.start], None), (edit.old, edit.new)]
        at = edit.start + len(edit.old)
    return [*pieces, (text[at:], None)]


def _accuracies(figures: Any) -> list[str]:
    return [share(figures[f"{kind}_accuracy"], figures[f"{kind}_interval"]) for kind in ("clean", "robust")]
