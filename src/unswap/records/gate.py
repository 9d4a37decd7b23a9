"""Compare two runs example by example, and decide whether a build may pass."""

from dataclasses import dataclass
from math import comb
from typing import Any

from unswap.errors import InputError
from unswap.outcome import AGAINST_DEFENSES, Outcome
from unswap.records.figures import worst_cases
from unswap.records.result import Audit

LEVEL = 0.05
# What must be equal for a difference to be the model's doing.
_SAME_TEST = ("data_hash", "threat_limits", "lexicon", "suite", "target", "seed", "encoder")


@dataclass(frozen=True)
class Comparison:
    """Pairs of the old and the new worst outcome, for the examples on which the runs differ."""

    lost: list[tuple[Outcome, Outcome]]
    gained: list[tuple[Outcome, Outcome]]

    @property
    def p_worse(self) -> float:
        """The chance of at least this many losses if both models were equally robust (McNemar's exact test)."""
        total = len(self.lost) + len(self.gained)
        return sum(comb(total, count) for count in range(len(self.gained) + 1)) / 2**total

    @property
    def is_worse(self) -> bool:
        return self.p_worse < LEVEL


def check_comparable(old: dict[str, Any], new: dict[str, Any]) -> None:
    different = [name for name in _SAME_TEST if old.get(name) != new.get(name)]
    direct = [set(run["attack_names"]) - set(AGAINST_DEFENSES) for run in (old, new)]
    different += ["attacks"] * (direct[0] != direct[1])
    if different:
        raise InputError(f"The runs cannot be compared, as they differ in: {', '.join(different)}.")


def compare(old: Audit, new: Audit) -> Comparison:
    check_comparable(old.summary, new.summary)
    before = {outcome.row: outcome for outcome in worst_cases(old.outcomes)}
    pairs = [(before[outcome.row], outcome) for outcome in worst_cases(new.outcomes) if outcome.row in before]
    changed = [(a, b) for a, b in pairs if (a.outcome == "survived") != (b.outcome == "survived")]
    return Comparison(
        lost=[pair for pair in changed if pair[0].outcome == "survived"],
        gained=[pair for pair in changed if pair[1].outcome == "survived"],
    )
