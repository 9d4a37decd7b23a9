"""Decide whether a model may be released."""

from dataclasses import dataclass

from unswap.errors import InputError
from unswap.results.compare import compare
from unswap.results.result import Audit
from unswap.results.summary import GateResult, Replayed

MOST_UNTESTED = 0.1  # of the texts
# The checks that fail a gate, by name.
ONE_ANSWER = "one answer"
BELOW_CHANCE = "other labels below chance"
BROKEN_PROOF = "broken proof"
_FAILURES = {
    BROKEN_PROOF: "an attack broke a text that was proved safe",
    ONE_ANSWER: "the model gives one answer to nearly everything",
    BELOW_CHANCE: "clean accuracy on the other labels is significantly below chance",
}
_GUARD_FAILURES = _FAILURES | {BELOW_CHANCE: "the guard flags most of the texts that it should pass"}


@dataclass(frozen=True)
class Gate:
    """Whichever is asked, a model also fails if it is robust only by favouring an answer, or too little was tested."""

    fail_under: float | None = None
    baseline: Audit | None = None
    max_false_alarms: float | None = None

    def __post_init__(self) -> None:
        if self.fail_under is not None and not 0 <= self.fail_under <= 1:
            raise InputError(f"--fail-under is a share from 0 to 1, such as 0.4, not {self.fail_under:g}.")
        if self.max_false_alarms is not None and not 0 <= self.max_false_alarms < 1:
            raise InputError(f"--max-false-alarms is a share under 1, such as 0.01, not {self.max_false_alarms:g}.")

    def judge(self, audit: Audit) -> GateResult | None:
        """None if nothing was asked."""
        asked = []
        failures = _unsound(audit)
        robust = audit.robust_accuracy
        if self.fail_under is not None and robust is not None:
            asked.append(f"at least {self.fail_under:.1%} under attack")
            if robust < self.fail_under:
                figure = f"{robust:.1%} caught under attack" if audit.is_guard else f"robust accuracy {robust:.1%}"
                failures.append(f"{figure} is under {self.fail_under:.1%}")
        false_alarms = audit.false_alarm_rate
        if self.max_false_alarms is not None and false_alarms is not None:
            asked.append(f"at most {self.max_false_alarms:.1%} false alarms")
            if false_alarms > self.max_false_alarms:
                failures.append(f"false alarms of {false_alarms:.1%} are over {self.max_false_alarms:.1%}")
        if self.baseline is not None:
            asked.append(f"no worse than {self.baseline.name}")
            failures += _regressions(self.baseline, audit)
        if "replay" in audit.summary:
            asked.append("no past evasion newly gets through" if self.baseline else "no past evasion gets through")
            failures += _evasions_back(self.baseline, audit.summary["replay"])
        return GateResult(passed=not failures, asked=asked, failures=failures) if asked else None


def _unsound(audit: Audit) -> list[str]:
    """Why a good figure would mean nothing."""
    summary = audit.summary
    fired = {check["name"] for check in summary["checks"] if check["fired"]}
    found = [failure for name, failure in (_GUARD_FAILURES if audit.is_guard else _FAILURES).items() if name in fired]
    if audit.was_attacked and summary["untested"] > MOST_UNTESTED * summary["examples"]:
        found.append(f"{summary['untested']} of {summary['examples']} texts are untested, over {MOST_UNTESTED:.0%}")
    return found


def _evasions_back(baseline: Audit | None, replayed: Replayed) -> list[str]:
    """Those that the baseline is known to miss too are no regression."""
    earlier = baseline.summary.get("replay") if baseline else None
    known = {missed["text"] for missed in earlier["missed"]} if earlier else set()
    count = len([missed for missed in replayed["missed"] if missed["text"] not in known])
    return [f"{count} of {replayed['texts']} past evasions get through"] if count else []


def _regressions(baseline: Audit, audit: Audit) -> list[str]:
    comparison = compare(baseline, audit)
    if audit.is_guard:
        changes = {
            "the guard catches significantly less under attack than the baseline": comparison.robust,
            "the guard catches significantly fewer clean texts than the baseline": comparison.clean,
            "the guard raises significantly more false alarms than the baseline": comparison.other_classes,
        }
    else:
        changes = {
            "the model is significantly less robust than the baseline": comparison.robust,
            "clean accuracy is significantly below the baseline's": comparison.clean,
            "clean accuracy on the other labels is significantly below the baseline's": comparison.other_classes,
        }
    changes["significantly fewer texts are proved safe than in the baseline"] = comparison.proved
    if audit.was_attacked:
        changes["significantly more texts are untested than in the baseline"] = comparison.tested
    return [
        f"{finding} ({change.worse} texts worse, {change.better} better)"
        for finding, change in changes.items()
        if change.is_worse
    ]
