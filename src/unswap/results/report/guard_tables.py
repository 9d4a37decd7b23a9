"""The tables of a guard's report. They are for a reader who knows nothing of attacks."""

from collections.abc import Sequence

from unswap.results.compare import Caught, Change, compare
from unswap.results.report.advice import ANY_OTHER, SEARCHES, TRICKS
from unswap.results.report.table import ReportTable
from unswap.results.report.wording import BRACKETS, defense_noun, percent, verdict_on
from unswap.results.result import Audit
from unswap.results.summary import BareFigures, Replayed, Summary

MOST_MISSED = 10  # past evasions
LONGEST_TEXT = 120  # characters
_FIGURES = ["Caught when clean", "Caught under attack", "False alarms"]


def guard_tables(audit: Audit) -> list[ReportTable]:
    summary = audit.summary
    found = [_won_back(summary)] if audit.bare else []
    found += [_tricks(summary), _searches(summary)]
    if "replay" in summary:
        found.append(_missed(summary["replay"]))
    return [table for table in found if table.rows]


def guard_comparisons(audits: Sequence[Audit]) -> list[ReportTable]:
    """Each later run against the first: as deployed, and then at equal false alarms."""
    baseline, *later = audits
    deployed = [[baseline.name, *_figures(baseline.summary)]]
    matched = []
    for audit in later:
        comparison = compare(baseline, audit)
        deployed.append([audit.name, *_figures(audit.summary)])
        deployed.append([*_verdicts(audit, comparison.clean, comparison.robust), verdict_on(comparison.other_classes)])
        if equal := comparison.at_equal_false_alarms:
            matched += [_at_cutoff(baseline, equal.old), _at_cutoff(audit, equal.new)]
            matched.append([*_verdicts(audit, equal.clean, equal.robust), "", ""])
    note = "The runs are compared text by text. p is the chance of such a difference between two equally good guards."
    matched_note = (
        "A guard can catch more just by flagging more. So here the one with more false alarms has its cut-off raised "
        "until it has no more than the other."
    )
    tables = [
        ReportTable("Comparison", ["Run", *_FIGURES], deployed, note),
        ReportTable("Comparison at equal false alarms", ["Run", *_FIGURES, "Cut-off"], matched, matched_note),
    ]
    return [table for table in tables if table.rows]


def _verdicts(audit: Audit, clean: Change, robust: Change) -> list[str]:
    return ["difference", verdict_on(clean), verdict_on(robust) if audit.was_attacked else "-"]


def _at_cutoff(audit: Audit, caught: Caught) -> list[str]:
    texts = audit.summary["examples"]
    attacked = percent(caught.attacked / texts) if audit.was_attacked else "-"
    false_alarms = percent(caught.false_alarms / audit.summary["other_classes"]["texts"])
    return [audit.name, percent(caught.clean / texts), attacked, false_alarms, f"{caught.cutoff:.4g}"]


def _figures(figures: Summary | BareFigures) -> list[str]:
    return [
        percent(figures["clean_accuracy"], figures["clean_interval"]),
        percent(figures["robust_accuracy"], figures["robust_interval"]),
        percent(figures.get("false_alarm_rate"), figures.get("false_alarm_interval")),
    ]


def _won_back(summary: Summary) -> ReportTable:
    noun = defense_noun(summary)
    rows = [[f"with the {noun}", *_figures(summary)], ["without it", *_figures(summary["bare"])]]
    role = "rewrites each text before the guard reads it" if noun == "repair" else "stands in front of the guard"
    note = f"A {noun} {role}. The attacks knew of it."
    return ReportTable(f"What the {noun} wins back", ["Guard", *_FIGURES], rows, note)


def _tricks(summary: Summary) -> ReportTable:
    def share(name: str) -> float:
        return tricks[name]["got_through"] / tricks[name]["tried"]

    tricks = summary["tricks"]
    notes = [
        "These need no access to the guard. Each was tried once on each text that the guard catches when clean.",
        BRACKETS,
    ]
    rows = []
    for name in sorted(tricks, key=lambda name: -share(name)):
        figures = tricks[name]
        advice = TRICKS.get(name, ANY_OTHER)
        stopped_by = advice.stopped_by if figures["got_through"] else "-"
        rows.append([name, advice.what, percent(share(name), figures["interval"]), stopped_by])
        if figures["refused"]:
            notes.append(f"With {name}, the model raised an error on {figures['refused']:,} texts; none got through.")
    header = ["Trick", "What it is", "Got through", "What stops it"]
    return ReportTable("Tricks that anyone can use", header, rows, " ".join(notes), prose=(0, 1, 3))


def _searches(summary: Summary) -> ReportTable:
    rows = []
    for name, attack in summary["attacks"].items():
        if attack["attacked"] and name != "tricks":
            advice = SEARCHES.get(name, ANY_OTHER)
            through = f"{attack['broken']} of {attack['attacked']}"
            stopped_by = advice.stopped_by if attack["broken"] else "-"
            rows.append([name, advice.what, through, f"{attack['mean_queries']:,.0f}", stopped_by])
    note = "These need an attacker who can put many versions of a text to the guard. Tries are a mean for one text."
    if summary["suite"]:
        note += " Each search got only the texts that were still caught after all above it."
    header = ["Search", "What it looks for", "Got through", "Tries", "What stops it"]
    return ReportTable("Tricks that need a search", header, rows, note, prose=(0, 1, 4))


def _missed(replayed: Replayed) -> ReportTable:
    missed = replayed["missed"]
    rows = [[str(own["row"]), own["text"][:LONGEST_TEXT]] for own in missed[:MOST_MISSED]]
    note = f"summary.json lists all {len(missed):,}." if len(missed) > MOST_MISSED else ""
    return ReportTable("Past evasions that get through", ["Row", "Text"], rows, note, prose=(0, 1))
