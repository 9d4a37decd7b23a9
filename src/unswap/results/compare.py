"""Compare two runs example by example."""

from dataclasses import dataclass
from math import comb

import numpy as np

from unswap.core.decision import log_odds_of, sigmoid
from unswap.core.outcome import Outcome
from unswap.errors import InputError
from unswap.results.figures import worst_cases
from unswap.results.guard_figures import Leads
from unswap.results.result import Audit
from unswap.results.settings import RunSettings
from unswap.results.summary import ProofFigures

LEVEL = 0.05  # a p-value under this is significant

# For each of `Conditions`: what it is to a user, and the options that set it.
_CONDITIONS = {
    "data_hash": "the examples (set by the data, -n, --seed, --guard, --only-label and --target)",
    "label_meanings": "what the file's labels mean (set by --label-map and --labels)",
    "threat": "the threat (set by --threat and the options that change its limits)",
    "suite": "the attacks (set by --attack)",
    "attacks": "the attacks (set by --attack)",
    "target": "the attacker's target (set by --target)",
    "language": "the language (set by --language)",
    "lexicon": "the lexicon (set by --lexicon)",
    "encoder": "the sentence encoder (set by --encoder)",
    "masked_lm": "the masked language model (set by --masked-lm)",
    "seed": "the seed (set by --seed)",
}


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

    def reversed(self) -> "Change":
        """As seen from the new run to the old."""
        return Change(worse=self.better, better=self.worse)


@dataclass(frozen=True)
class Caught:
    """How many texts a guard flags at some cut-off."""

    cutoff: float
    clean: int
    attacked: int
    false_alarms: int


@dataclass(frozen=True)
class AtEqualFalseAlarms:
    """The guard with more false alarms has its cut-off raised. Lowering the other's would need new searches."""

    old: Caught
    new: Caught
    clean: Change
    robust: Change


@dataclass(frozen=True)
class Comparison:
    """`lost` and `gained` pair the old and the new worst outcome. A text that a run left untested is in neither."""

    lost: list[tuple[Outcome, Outcome]]
    gained: list[tuple[Outcome, Outcome]]
    clean: Change = Change()  # in being classified correctly, among the texts that were attacked
    other_classes: Change = Change()  # the same among those that were not
    tested: Change = Change()
    proved: Change = Change()  # under the threat of the old run's proof, or else of the new one's
    at_equal_false_alarms: AtEqualFalseAlarms | None = None  # for two guards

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

    Returns:
        A `Comparison`. `lost` and `gained` hold the texts' old and new outcomes, and `is_worse` tells whether the new
        model is significantly less robust. For guards, `at_equal_false_alarms` compares them at matching cut-offs.

    Example:
        change = unswap.compare(unswap.Audit.load("runs/released"), unswap.Audit.load("runs/candidate"))
        change.is_worse, len(change.lost)
    """
    check_comparable(old.settings, new.settings)
    before = {outcome.row: outcome for outcome in worst_cases(old.outcomes)}
    lost = []
    gained = []
    for now in worst_cases(new.outcomes):
        was = before.get(now.row)
        if was is None or "untested" in (was.outcome, now.outcome):
            continue
        if was.outcome == "survived" and now.outcome != "survived":
            lost.append((was, now))
        elif was.outcome != "survived" and now.outcome == "survived":
            gained.append((was, now))
    proof = old.summary.get("proof") or new.summary.get("proof")
    return Comparison(
        lost=lost,
        gained=gained,
        clean=_change(_rows(old, "wrong"), _rows(new, "wrong")),
        other_classes=_change(_wrong_among_others(old), _wrong_among_others(new)),
        tested=_change(_rows(old, "untested"), _rows(new, "untested")),
        proved=change_in_proofs(old, new, proof) if proof else Change(),
        at_equal_false_alarms=_at_equal_false_alarms(old, new),
    )


def proved_rows(audit: Audit, proof: ProofFigures) -> set[int]:
    """Those that the run proves safe under the threat of `proof`, which may be another run's."""
    own = audit.summary.get("proof")
    if not own or (own["change"], own["counting"]) != (proof["change"], proof["counting"]):
        return set()
    return {row for row, radius in own["radii"] if radius >= proof["words"]}


def change_in_proofs(old: Audit, new: Audit, proof: ProofFigures) -> Change:
    before = proved_rows(old, proof)
    now = proved_rows(new, proof)
    return Change(worse=len(before - now), better=len(now - before))


def check_comparable(old: RunSettings, new: RunSettings) -> None:
    older, newer = sorted([old, new], key=lambda settings: settings.format)
    spans_formats = older.format == 1 and newer.format > 1
    # In format 1, `natural` left every word alone that looked like a name.
    if new.conditions.threat.natural and spans_formats:
        raise InputError(
            f"One run was made by unswap {older.version}, whose attacks were weaker. "
            "Audit that model again with this release."
        )
    if bool(old.model.guard) != bool(new.model.guard):
        raise InputError(
            "The runs cannot be compared, as only one is the audit of a guard. "
            "Audit both models with this release and the same --guard, which may be none."
        )
    different = old.other_conditions(new)
    if not different:
        return
    if "suite" in different and old.conditions.suite and new.conditions.suite:
        raise InputError(
            f"The runs cannot be compared: the baseline met the suite {old.conditions.suite}, and the other run "
            f"{new.conditions.suite}. Audit the model that met the earlier suite again with this release."
        )
    described = dict.fromkeys(_CONDITIONS[name] for name in different)
    message = f"The runs cannot be compared, as they differ in {' and in '.join(described)}."
    if spans_formats and "data_hash" in different:
        message += f" With --only-label or --target, unswap {older.version} recorded even the same data differently."
    raise InputError(f"{message} Audit both models with this release, on the same data and with the same options.")


def _at_equal_false_alarms(old: Audit, new: Audit) -> AtEqualFalseAlarms | None:
    if old.false_alarm_rate is None or new.false_alarm_rate is None:
        return None
    before, now = (Leads.of(run.outcomes, run.summary["other_classes"]["leads"]) for run in (old, new))
    fewest = min(np.count_nonzero(before.others > 0), np.count_nonzero(now.others > 0))
    old_shift = before.shift_to(int(fewest))
    new_shift = now.shift_to(int(fewest))
    return AtEqualFalseAlarms(
        old=_caught(old, before, old_shift),
        new=_caught(new, now, new_shift),
        clean=_change(_missed(before.clean, old_shift), _missed(now.clean, new_shift)),
        robust=_change(_missed(before.attacked, old_shift), _missed(now.attacked, new_shift)),
    )


def _caught(audit: Audit, leads: Leads, shift: float) -> Caught:
    guard = audit.summary["guard"]
    assert guard
    return Caught(
        cutoff=float(sigmoid(np.array(log_odds_of(guard["cutoff"]) + shift))),
        clean=int(np.count_nonzero(leads.clean > shift)),
        attacked=int(np.count_nonzero(leads.attacked > shift)),
        false_alarms=int(np.count_nonzero(leads.others > shift)),
    )


def _missed(leads: np.ndarray, shift: float) -> set[int]:
    return set(np.flatnonzero(leads <= shift).tolist())


def _rows(audit: Audit, verdict: str) -> set[int]:
    return {outcome.row for outcome in worst_cases(audit.outcomes) if outcome.outcome == verdict}


def _wrong_among_others(audit: Audit) -> set[int]:
    others = audit.summary.get("other_classes")
    return set(others["wrong_rows"]) if others else set()


def _change(bad_before: set[int], bad_now: set[int]) -> Change:
    return Change(worse=len(bad_now - bad_before), better=len(bad_before - bad_now))
