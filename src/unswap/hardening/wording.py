"""What a hardening tells its user: two tables, and what their figures leave out."""

from collections.abc import Sequence

from unswap import defaults
from unswap.hardening.choice import TOO_COSTLY, Trial
from unswap.hardening.clean import Clean
from unswap.results.compare import compare
from unswap.results.figures import interval
from unswap.results.report.table import ReportTable
from unswap.results.report.wording import BRACKETS, caveats, percent
from unswap.results.result import Audit


def trials_table(trials: Sequence[Trial], basis: str) -> ReportTable:
    is_guard = trials[0].false_alarm_rate is not None
    clean = ["Caught", "False alarms"] if is_guard else ["Accuracy"]
    header = ["Defense", *clean, "Strength", ""]
    rows = []
    for trial in trials:
        shares = [trial.clean_accuracy, trial.false_alarm_rate] if is_guard else [trial.clean_accuracy]
        rows.append([trial.name, *map(percent, shares), percent(trial.strength), trial.verdict])
    return ReportTable("Candidates", header, rows, basis, prose=(0, len(header) - 1))


def before_and_after(
    before: Audit, after: Audit, clean_before: Clean, clean_after: Clean, proved: float | None
) -> ReportTable:
    old = _figures(before, clean_before)
    rows = []
    for name, (count, texts) in _figures(after, clean_after).items():
        rows.append([name, f"{texts:,}", _share(*old[name]), _share(count, texts)])
    summary = after.summary
    notes = ["On test texts, which chose nothing.", BRACKETS]
    if after.was_attacked:
        attacks = f"the suite {summary['suite']}" if summary["suite"] else ", ".join(summary["attack_names"])
        notes.append(f"The attacks ({attacks}) queried each model with its defenses.")
    if proved is not None:
        texts = clean_after.texts
        rows.append(["Proved", f"{texts:,}", "-", _share(round(proved * texts), texts)])
        notes.append(f"A proved text keeps its label with {after.certified_threat}. The attacks may change more.")
    return ReportTable("Audit", ["", "Texts", "Before", "After"], rows, " ".join(notes))


def nothing_kept(trials: Sequence[Trial], budget: float) -> str:
    original, *candidates = trials
    opening = "No defense was kept, and no model was saved."
    stronger = [trial for trial in candidates if trial.verdict == TOO_COSTLY and trial.is_stronger_than(original)]
    if not stronger:
        return f"{opening} None is clearly stronger than the model alone. More rows can help, and can show a gain."
    cheapest = min(stronger, key=lambda trial: trial.cost)
    return (
        f"{opening} None is clearly stronger at a cost of at most {budget:.1%}. The cheapest that is stronger, "
        f"{cheapest.name}, costs {cheapest.cost:.1%}; --max-clean-loss raises the limit."
    )


def cost_note(cost: float, budget: float) -> list[str]:
    if cost <= budget:
        return []
    return [f"On the clean test texts it costs {cost:.1%}. The limit of {budget:.1%} held on the validation texts."]


def doubts(before: Audit, after: Audit) -> list[str]:
    """Where the audit does not bear the choice out, or may not be trusted."""
    found = []
    if after.was_attacked and not compare(before, after).robust.reversed().is_worse:
        found.append("The audit shows no clear gain under attack, so do not count on one against such an attacker.")
    fired = [check for check in after.summary["checks"] if check["fired"]]
    return found + caveats(after) + [f"{check['name'].capitalize()}: {check['detail']}" for check in fired]


def shortcuts(after: Audit, clean: Clean) -> list[str]:
    """How it falls short of a default audit of the test rows."""
    found = []
    usual = min(clean.texts, defaults.AUDIT_SAMPLE)
    if after.summary["examples"] < usual:
        found.append(f"It took {after.summary['examples']} texts, where -n {usual} gives the default number.")
    if not after.summary["suite"]:
        found.append("It did not run the default suite.")
    return [" ".join(["This is less than a default audit.", *found])] if found else []


def _figures(audit: Audit, clean: Clean) -> dict[str, tuple[int, int]]:
    """By name: a count, and the texts that it is out of."""
    summary = audit.summary
    found = {"Caught when clean" if audit.is_guard else "Clean accuracy": (clean.right, clean.texts)}
    if audit.was_attacked:
        name = "Caught under attack" if audit.is_guard else "Accuracy under attack"
        found[name] = (summary["survived"], summary["examples"])
    if clean.harmless:
        found["False alarms"] = (clean.false_alarms, clean.harmless)
    return found


def _share(count: int, texts: int) -> str:
    return percent(count / texts, interval(count, texts))
