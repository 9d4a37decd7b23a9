"""What the terminal, the page and Markdown all say about a run in words."""

from collections.abc import Sequence
from typing import Any

from unswap.results.result import Audit
from unswap.results.summary import Summary

BRACKETS = "Brackets hold 95% intervals."


def percent(value: float | None, interval: Sequence[float] | None = None) -> str:
    if value is None:
        return "-"
    if not interval:
        return f"{value:.1%}"
    low, high = interval
    return f"{value:.1%} ({low:.0%} to {high:.0%})"


def headline(audit: Audit) -> str:
    summary = audit.summary
    through = f" through {summary['repair']['name']}" if summary["repair"] else ""
    goal = f" aiming at {summary['target']}" if summary["target"] else ""
    accuracy = percent(summary["robust_accuracy"], summary["robust_interval"])
    reference = "" if summary["labelled"] else ", taking the model's own predictions as labels"
    sentences = [
        f"Accuracy under attack{through}{goal}: {accuracy} on {summary['examples']:,} texts{reference}.",
        f"Clean accuracy: {percent(summary['clean_accuracy'])}.",
        *caveats(audit),
    ]
    return " ".join(sentences)


def caveats(audit: Audit) -> list[str]:
    """What the headline figure leaves out, a sentence each."""
    summary = audit.summary
    found = []
    untested = summary["untested"]
    if untested:
        ceiling = percent((summary["survived"] + untested) / summary["examples"])
        found.append(
            f"Accuracy under attack gives no credit for {untested:,} untested texts: "
            f"if they all held, it would be {ceiling}."
        )
    others = summary.get("other_classes")
    if others and summary["labelled"]:
        accuracy = percent(others["accuracy"], others["interval"])
        found.append(f"Clean accuracy on {others['texts']:,} texts of the other labels: {accuracy}.")
    return found


def gate_verdict(audit: Audit) -> str | None:
    gate = audit.summary.get("gate")
    if not gate:
        return None
    if gate["passed"]:
        return f"Gate passed: {' and '.join(gate['asked'])}."
    return f"Gate failed: {'; '.join(gate['failures'])}."


def what_was_tested(audit: Audit) -> dict[str, str]:
    """The lines that close a report, by their titles."""
    summary = audit.summary
    revision = f" (revision {summary['revision']})" if summary["revision"] else ""
    left_out = f", {summary['unlabelled_rows']:,} unlabelled rows left out" if summary["unlabelled_rows"] else ""
    lines = {"Model": summary["model"] + revision}
    if summary["repair"]:
        lines["Repair"] = _defense(summary["repair"])
    lines["Data"] = f"{summary['data']} ({summary['columns']}{left_out})"
    lines["Threat"] = f"{summary['threat']} ({_limits(summary['threat_limits'])})"
    lines["Attacks"] = f"the suite {summary['suite']}" if summary["suite"] else ", ".join(summary["attack_names"])
    if "not_tried" in summary:
        lines["Not tried"] = "; ".join(summary["not_tried"])
    lines["Lexicon"] = summary["lexicon"]
    lines["Helper models"] = f"{summary['encoder']} for similarity, {summary['masked_lm']} to suggest words"
    if summary.get("reused"):
        lines["Reused"] = f"{summary['reused']:,} outcomes that were stored earlier"
    lines["Run"] = _run(summary)
    return lines


def _defense(described: dict[str, Any]) -> str:
    if "then" in described:
        return f"{_defense(described['first'])}, then {_defense(described['then'])}"
    settings = [f"{name} {value}" for name, value in described.items() if name != "name" and value is not None]
    return f"{described['name']} ({', '.join(settings)})" if settings else described["name"]


def _limits(threat: dict[str, Any]) -> str:
    limits = []
    if threat["max_changed"]:
        limits.append(f"at most {threat['max_changed']:.0%} of words changed")
    if threat["similarity"]:
        limits.append("a floor on similarity")
    if threat["natural"]:
        limits.append("only natural edits")
    if threat["protected"]:
        limits.append(f"protected words: {len(threat['protected']):,}")
    limits += threat.get("also", [])
    if threat["queries_per_word"]:
        limits.append(f"{threat['queries_per_word']:,} queries a word")
    return ", ".join(limits) or "no limits but each attack's own"


def _run(summary: Summary) -> str:
    facts = [f"seed {summary['seed']}"]
    if summary["precision"] != "stock":  # a model without a fast pass is searched as it is
        facts.append(f"searched in {summary['precision']}")
    facts += [f"{summary['seconds']:.0f} s", f"unswap {summary['version']}"]
    return ", ".join(facts)
