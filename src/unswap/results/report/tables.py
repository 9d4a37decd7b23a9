"""A run's figures as small tables of strings, which the terminal, the page and Markdown all show."""

from collections import Counter
from collections.abc import Sequence

from unswap.results.compare import compare
from unswap.results.figures import worst_cases
from unswap.results.report.guard_tables import guard_comparisons, guard_tables
from unswap.results.report.proofs import proof_comparisons
from unswap.results.report.table import ReportTable
from unswap.results.report.wording import BRACKETS, defense_noun, percent, verdict_on
from unswap.results.result import Audit
from unswap.results.summary import Accuracies, BareFigures, Summary

MOST_WORDS = 10
MOST_REASONS = 5
LONGEST_REASON = 200  # characters


def tables(audit: Audit) -> list[ReportTable]:
    """The tables that every form of the report has, in order."""
    summary = audit.summary
    if audit.is_guard:
        found = guard_tables(audit)
    elif not audit.was_attacked:
        found = [_won_back(summary), _classes(summary)] if audit.bare else [_classes(summary)]
    elif audit.bare:
        found = [_won_back(summary), _attacks(summary), _classes(summary), _repaired_wins(summary)]
    else:
        found = [_attacks(summary), _classes(summary)]
    if summary["untested_reasons"] and audit.was_attacked:
        found.append(_untested(summary["untested_reasons"]))
    return found


def comparisons(audits: Sequence[Audit]) -> list[ReportTable]:
    """Each later run against the first."""
    found = guard_comparisons(audits) if audits[0].is_guard else _classifier_comparisons(audits)
    return [*found, *proof_comparisons(audits)]


def _classifier_comparisons(audits: Sequence[Audit]) -> list[ReportTable]:
    baseline, *later = audits
    rows = [[baseline.name, *_accuracies(baseline.summary), "-", "-", "-", "baseline"]]
    for audit in later:
        comparison = compare(baseline, audit)
        change = comparison.robust if audit.was_attacked else comparison.clean
        counts = [len(comparison.gained), len(comparison.lost), comparison.tested.worse]
        shown = list(map(str, counts)) if audit.was_attacked else ["-" for _ in counts]
        rows.append([audit.name, *_accuracies(audit.summary), *shown, verdict_on(change)])
    header = ["Run", "Clean", "Under attack", "Now robust", "No longer robust", "Now unknown", "Paired test"]
    compared = "Accuracy under attack" if baseline.was_attacked else "Clean accuracy"
    return [ReportTable("Comparison", header, rows, f"{compared} is compared text by text, with McNemar's exact test.")]


def weak_words(audit: Audit) -> list[ReportTable]:
    edits = [edit for outcome in worst_cases(audit.outcomes) for edit in outcome.edits]
    edits = [edit for edit in edits if not edit.old.isspace()]  # a missing space is no word
    if not edits:
        return []
    words = Counter(edit.old.lower() for edit in edits)
    swaps = Counter((edit.old.lower(), edit.new.lower()) for edit in edits)
    word_rows = [[word, str(count)] for word, count in words.most_common(MOST_WORDS)]
    swap_rows = [[old, new, str(count)] for (old, new), count in swaps.most_common(MOST_WORDS)]
    return [
        ReportTable("Words edited most", ["Word", "Wins"], word_rows),
        ReportTable("Swaps that win most", ["Word", "Became", "Wins"], swap_rows),
    ]


def _won_back(summary: Summary) -> ReportTable:
    noun = defense_noun(summary)
    rows = [[f"with the {noun}", *_accuracies(summary)], ["bare", *_accuracies(summary["bare"])]]
    note = f"The bare model is the one without its {noun}. Each was attacked as it stands."
    return ReportTable(f"What the {noun} wins back", ["Model", "Clean", "Under attack"], rows, note)


def _attacks(summary: Summary) -> ReportTable:
    notes = ["Each attack gets the texts that survived those above it."]
    if not summary["suite"]:
        notes = ["Each attack gets every text that the model has right."]
    notes += [BRACKETS, "Queries (texts that the model scored) and words changed are means."]
    rows = []
    for name, attack in summary["attacks"].items():
        broke = f"{attack['broken']} of {attack['attacked']}"
        left = percent(attack["accuracy_under_attack"], attack["interval"])
        changed = percent(attack["mean_changed"]) if attack["broken"] else "-"
        rows.append([name, broke, left, f"{attack['mean_queries']:.0f}", changed])
        if attack["untested"] > summary["untested"] and not summary["suite"]:
            notes.append(f"{name} could not try {attack['untested']:,} texts, for which its accuracy gives no credit.")
    header = ["Attack", "Broke", "Accuracy left", "Queries", "Words changed"]
    return ReportTable("Attacks", header, rows, " ".join(notes))


def _classes(summary: Summary) -> ReportTable:
    rows = []
    for label, figures in summary["classes"].items():
        unknown = "-" if figures["robust_accuracy"] is None else str(figures["untested"])
        rows.append([label, str(figures["examples"]), *_accuracies(figures), unknown])
    return ReportTable("Classes", ["Class", "Texts", "Clean", "Under attack", "Unknown"], rows)


def _repaired_wins(summary: Summary) -> ReportTable:
    repaired = summary["repaired"]
    noun = defense_noun(summary)
    inputs = {"clean texts": repaired["clean"], **repaired["attacks"]}
    rows = []
    for name, figures in inputs.items():
        if figures["texts"]:
            correct = percent(figures["correct"], figures["interval"])
            control = percent(figures["control"])
            rows.append([name, str(figures["texts"]), correct, control, f"{figures['similarity']:.3f}"])
    header = ["Input", "Texts", f"Right after {noun}", "After random swaps", "Similarity"]
    note = (
        f"These attacks did not know of the {noun}, so this table flatters it. Three random synonyms in place of the "
        f"{noun} are the control. Similarity is that of the text as it came and as the model reads it."
    )
    verb = "Repairing" if noun == "repair" else "Undoing"
    return ReportTable(f"{verb} attacks on the bare model", header, rows, note)


def _untested(reasons: dict[str, int]) -> ReportTable:
    commonest = Counter(reasons).most_common(MOST_REASONS)
    rows = [[reason[:LONGEST_REASON], str(count)] for reason, count in commonest]
    note = f"These are the commonest of {len(reasons):,} reasons." if len(reasons) > MOST_REASONS else ""
    return ReportTable("Why texts are untested", ["Reason", "Texts"], rows, note)


def _accuracies(figures: Accuracies | BareFigures) -> list[str]:
    clean = percent(figures["clean_accuracy"], figures["clean_interval"])
    robust = percent(figures["robust_accuracy"], figures["robust_interval"])
    return [clean, robust]
