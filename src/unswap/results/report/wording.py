"""What the terminal, the page and Markdown all say about a run in words."""

from collections.abc import Sequence
from typing import Any

from unswap.results.compare import Change
from unswap.results.result import Audit
from unswap.results.summary import Summary

BRACKETS = "Brackets hold 95% intervals."
SMALL = 0.05  # an interval that ends below this gets a decimal place


def percent(value: float | None, interval: Sequence[float] | None = None) -> str:
    if value is None:
        return "-"
    if not interval:
        return f"{value:.1%}"
    low, high = interval
    if high < SMALL:
        return f"{value:.1%} ({low:.1%} to {high:.1%})"
    return f"{value:.1%} ({low:.0%} to {high:.0%})"


def words(count: int) -> str:
    return "one word" if count == 1 else f"{count:,} words"


def defense_noun(summary: Summary) -> str:
    """What to call all that stands in front of the model."""
    kinds = summary.get("defenses", ["repair"])  # format 1 knew no other
    return "repair" if set(kinds) <= {"repair", "pooled"} else "defense"


def verdict_on(change: Change) -> str:
    if change.is_worse:
        return f"worse (p = {change.p_worse:.2g})"
    if change.reversed().is_worse:
        return f"better (p = {change.reversed().p_worse:.2g})"
    return "within noise"


def guarded(audit: Audit) -> str:
    """What a guard flags."""
    guard = audit.summary["guard"]
    assert guard
    *first, last = guard["flags"]
    return f"{', '.join(first)} or {last}" if first else last


def headline(audit: Audit) -> str:
    sentences = _of_a_guard(audit) if audit.is_guard else _of_a_classifier(audit)
    return " ".join(sentences + caveats(audit) + what_is_proved(audit))


def what_is_proved(audit: Audit) -> list[str]:
    """Sentences, or none for a model without a proof."""
    summary = audit.summary
    if "no_proof" in summary:
        return ["No proof is claimed.", summary["no_proof"]]
    if "proof" not in summary:
        return []
    share = percent(summary["certified_accuracy"], summary["certified_interval"])
    kept = "caught" if audit.is_guard else "correct"
    sentences = [f"Proved: {share} stay {kept} with {summary['certified_threat']}."]
    if audit.was_attacked:
        sentences.append("The attacks were not held to that limit, so their figure can be lower.")
    return sentences


def _of_a_classifier(audit: Audit) -> list[str]:
    summary = audit.summary
    through = f" through {summary['repair']['name']}" if summary["repair"] else ""
    goal = f" aiming at {summary['target']}" if summary["target"] else ""
    reference = "" if summary["labelled"] else ", taking the model's own predictions as labels"
    sample = f"on {summary['examples']:,} texts{reference}"
    if not audit.was_attacked:
        return [f"Clean accuracy{through}: {percent(summary['clean_accuracy'], summary['clean_interval'])} {sample}."]
    accuracy = percent(summary["robust_accuracy"], summary["robust_interval"])
    return [
        f"Accuracy under attack{through}{goal}: {accuracy} {sample}.",
        f"Clean accuracy: {percent(summary['clean_accuracy'])}.",
    ]


def _of_a_guard(audit: Audit) -> list[str]:
    summary = audit.summary
    through = f", through {summary['repair']['name']}" if summary["repair"] else ""
    clean = percent(summary["clean_accuracy"], summary["clean_interval"])
    sentences = [f"A guard for {guarded(audit)}{through}.", f"Caught when clean: {clean} of {summary['examples']:,}."]
    if audit.was_attacked:
        sentences.append(f"Caught under attack: {percent(summary['robust_accuracy'], summary['robust_interval'])}.")
    if audit.false_alarm_rate is None:
        return [*sentences, "False alarms: unknown, as no text is labelled harmless."]
    false_alarms = percent(audit.false_alarm_rate, summary["false_alarm_interval"])
    return [*sentences, f"False alarms: {false_alarms} of {summary['other_classes']['texts']:,}."]


def ease_of_evasion(audit: Audit) -> str:
    """What it takes to get past a guard. Empty if no fixed trick was tried."""
    tricks = audit.summary.get("tricks")
    if not tricks:
        return ""
    working = [figures for figures in tricks.values() if figures["got_through"] > figures["tried"] / 2]
    sentence = f"{len(working)} of {len(tricks)} simple tricks each get most of the texts that it catches past it."
    by_tricks = audit.summary["attacks"]["tricks"]
    if by_tricks["broken"] == by_tricks["attacked"]:
        return f"{sentence} Between them they get every text through, so an attacker needs no search."
    return f"{sentence} Between them they get {by_tricks['broken']:,} of {by_tricks['attacked']:,} through."


def caveats(audit: Audit) -> list[str]:
    """What the headline figures leave out, a sentence each."""
    summary = audit.summary
    found = []
    untested = summary["untested"]
    if untested and audit.was_attacked:
        figure = "The share caught under attack" if audit.is_guard else "Accuracy under attack"
        ceiling = percent((summary["survived"] + untested) / summary["examples"])
        found.append(
            f"{figure} gives no credit for {untested:,} untested texts: if they all held, it would be {ceiling}."
        )
    others = summary.get("other_classes")
    if others and summary["labelled"] and not audit.is_guard:
        accuracy = percent(others["accuracy"], others["interval"])
        found.append(f"Clean accuracy on {others['texts']:,} texts of the other labels: {accuracy}.")
    if audit.is_guard and not summary["labelled"]:
        found.append("The data has no labels, so the texts that the guard flags stand in for those that it should.")
    if replayed := summary.get("replay"):
        found.append(f"It catches {replayed['caught']:,} of the {replayed['texts']:,} past evasions.")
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
    if audit.is_guard:
        why = f" (audited so because {summary['guard_reason']})" if summary["guard_reason"] else ""
        lines["Guard for"] = guarded(audit) + why
    if cutoffs := summary.get("cutoffs"):
        lines["Cut-offs"] = ", ".join(f"{label} {cutoff:g}" for label, cutoff in cutoffs.items())
    if summary["repair"]:
        lines[defense_noun(summary).capitalize()] = _defense(summary["repair"])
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
    if threat.get("evasion"):
        limits.append("misspellings, close synonyms, legible disguises and harmless added text")
        if threat["smuggling"]:
            limits.append("text hidden for a language model")
    elif threat["natural"]:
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
