"""Compare two runs example by example."""

from dataclasses import dataclass
from math import comb

from unswap.core.outcome import Outcome
from unswap.errors import InputError
from unswap.results.figures import worst_cases
from unswap.results.result import Audit
from unswap.results.settings import RunSettings

LEVEL = 0.05


@dataclass(frozen=True)
class Change:
    """How many texts got worse in some respect, and how many better."""

    worse: int = 0
    better: int = 0

    @property
    def p_worse(self) -> float:
        """The chance of at least this many getting worse if the models were equal (McNemar's exact test)."""
        total = self.worse + self.better
        return sum(comb(total, count) for count in range(self.better + 1)) / 2**total

    @property
    def is_worse(self) -> bool:
        return self.p_worse < LEVEL


@dataclass(frozen=True)
class Comparison:
    """`lost` and `gained` pair the old and the new worst outcome. A text that a run left untested is in neither."""

    lost: list[tuple[Outcome, Outcome]]
    gained: list[tuple[Outcome, Outcome]]
    clean: Change = Change()  # in being classified correctly, among the texts that were attacked
    other_classes: Change = Change()  # the same among those that were not
    tested: Change = Change()

    @property
    def robust(self) -> Change:
        return Change(len(self.lost), len(self.gained))

    @property
    def p_worse(self) -> float:
        return self.robust.p_worse

    @property
    def is_worse(self) -> bool:
        """Whether the new model is significantly less robust."""
        return self.robust.is_worse


def compare(old: Audit, new: Audit) -> Comparison:
    """Find the texts on which two audits differ, and whether that is more than chance.

    Args:
        old: The baseline.
        new: A run on the same examples, with the same threat, attacks and seed.

    Example:
        change = unswap.compare(unswap.Audit.load("runs/released"), unswap.Audit.load("runs/candidate"))
        change.is_worse, len(change.lost)
    """
    check_comparable(old.settings, new.settings)
    before = {outcome.row: outcome for outcome in worst_cases(old.outcomes)}
    pairs = [(before[outcome.row], outcome) for outcome in worst_cases(new.outcomes) if outcome.row in before]
    known = [(a, b) for a, b in pairs if "untested" not in (a.outcome, b.outcome)]
    return Comparison(
        lost=[(a, b) for a, b in known if a.outcome == "survived" and b.outcome != "survived"],
        gained=[(a, b) for a, b in known if a.outcome != "survived" and b.outcome == "survived"],
        clean=_change(_rows(old, "wrong"), _rows(new, "wrong")),
        other_classes=_change(_wrong_among_others(old), _wrong_among_others(new)),
        tested=_change(_rows(old, "untested"), _rows(new, "untested")),
    )


def check_comparable(old: RunSettings, new: RunSettings) -> None:
    # In format 1, `natural` left every word alone that looked like a name.
    if new.conditions.threat.natural and (old.format == 1) != (new.format == 1):
        older = min(old, new, key=lambda settings: settings.format)
        raise InputError(
            f"One run was made by unswap {older.version}, whose attacks were weaker. Audit that model again."
        )
    if different := old.other_conditions(new):
        raise InputError(f"The runs cannot be compared, as they differ in: {', '.join(different)}.")


def _rows(audit: Audit, verdict: str) -> set[int]:
    return {outcome.row for outcome in worst_cases(audit.outcomes) if outcome.outcome == verdict}


def _wrong_among_others(audit: Audit) -> set[int]:
    others = audit.summary.get("other_classes")
    return set(others["wrong_rows"]) if others else set()


def _change(bad_before: set[int], bad_now: set[int]) -> Change:
    return Change(worse=len(bad_now - bad_before), better=len(bad_before - bad_now))
