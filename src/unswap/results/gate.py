"""Decide whether a model may be released."""

from dataclasses import dataclass

from unswap.errors import InputError
from unswap.results.compare import compare
from unswap.results.result import Audit
from unswap.results.summary import GateResult

MOST_UNTESTED = 0.1  # of the texts
# The checks that fail a gate, by name.
ONE_ANSWER = "one answer"
BELOW_CHANCE = "other labels below chance"
_FAILURES = {
    ONE_ANSWER: "the model gives one answer to nearly everything",
    BELOW_CHANCE: "clean accuracy on the other labels is significantly below chance",
}


@dataclass(frozen=True)
class Gate:
    """Whichever is asked, a model also fails if it is robust only by favouring an answer, or too little was tested."""

    fail_under: float | None = None
    baseline: Audit | None = None

    def __post_init__(self) -> None:
        if self.fail_under is not None and not 0 <= self.fail_under <= 1:
            raise InputError(f"--fail-under is a share from 0 to 1, such as 0.4, not {self.fail_under:g}.")

    def judge(self, audit: Audit) -> GateResult | None:
        """None if nothing was asked."""
        asked = []
        failures = _unsound(audit)
        if self.fail_under is not None:
            asked.append(f"at least {self.fail_under:.1%} under attack")
            if audit.robust_accuracy < self.fail_under:
                failures.append(f"robust accuracy {audit.robust_accuracy:.1%} is under {self.fail_under:.1%}")
        if self.baseline is not None:
            asked.append(f"no worse than {self.baseline.name}")
            failures += _regressions(self.baseline, audit)
        return GateResult(passed=not failures, asked=asked, failures=failures) if asked else None


def _unsound(audit: Audit) -> list[str]:
    """Why a good figure would mean nothing."""
    summary = audit.summary
    fired = {check["name"] for check in summary["checks"] if check["fired"]}
    found = [failure for name, failure in _FAILURES.items() if name in fired]
    if summary["untested"] > MOST_UNTESTED * summary["examples"]:
        found.append(f"{summary['untested']} of {summary['examples']} texts are untested, over {MOST_UNTESTED:.0%}")
    return found


def _regressions(baseline: Audit, audit: Audit) -> list[str]:
    comparison = compare(baseline, audit)
    changes = {
        "the model is significantly less robust than the baseline": comparison.robust,
        "clean accuracy is significantly below the baseline's": comparison.clean,
        "clean accuracy on the other labels is significantly below the baseline's": comparison.other_classes,
        "significantly more texts are untested than in the baseline": comparison.tested,
    }
    return [
        f"{finding} ({change.worse} texts worse, {change.better} better)"
        for finding, change in changes.items()
        if change.is_worse
    ]
