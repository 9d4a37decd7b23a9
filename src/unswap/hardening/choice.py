"""Keep the strongest candidate whose clean cost is within the budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.stats import wilcoxon

from unswap.core.classifier import Classifier
from unswap.hardening.trials import Trials
from unswap.results.compare import LEVEL

ORIGINAL = "no defense"

KEPT = "kept"
TOO_COSTLY = "costs too much"
NO_GAIN = "no clear gain"
NOT_STRONGER = "no stronger"


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What one candidate did on the validation rows."""

    name: str
    clean_accuracy: float  # for a guard, the share of its label's texts that it flags
    false_alarm_rate: float | None  # for a guard
    cost: float  # the accuracy lost, or the false alarms added if those are more
    strength: (
        float | None
    )  # the share of quick attacks that fail, or of texts that are proved; None if it was not measured
    verdict: str  # empty for the model as it was

    def is_stronger_than(self, other: "Trial") -> bool:
        return self.strength is not None and other.strength is not None and self.strength > other.strength


def compared(original: Classifier, candidates: Mapping[str, Classifier], trials: Trials, budget: float) -> list[Trial]:
    """The original's trial, and then each candidate's. Of equally strong ones, the earliest is kept."""
    models = {ORIGINAL: original, **candidates}
    clean = {name: trials.clean(name, model) for name, model in models.items()}
    costs = {name: clean[name].cost_against(clean[ORIGINAL]) for name in models}
    held = {name: trials.held(name, model) for name, model in models.items() if costs[name] <= budget}
    helpful = [name for name in held if _is_clear_gain(held[ORIGINAL], held[name])]
    best = max(helpful, key=lambda name: fmean(held[name]), default=None)
    if best is None:  # then the user needs to know what a larger budget would buy
        held = {name: trials.held(name, model) for name, model in models.items()}

    def verdict(name: str) -> str:
        if name == ORIGINAL:
            return ""
        if costs[name] > budget:
            return TOO_COSTLY
        if name not in helpful:
            return NO_GAIN
        return KEPT if name == best else NOT_STRONGER

    return [
        Trial(
            name=name,
            clean_accuracy=clean[name].accuracy,
            false_alarm_rate=clean[name].false_alarm_rate,
            cost=costs[name],
            strength=fmean(held[name]) if name in held else None,
            verdict=verdict(name),
        )
        for name in models
    ]


def is_in_doubt(found: Sequence[Trial]) -> bool:
    """Whether none was kept, though one within the budget looks stronger than the original."""
    original, *candidates = found
    if any(trial.verdict == KEPT for trial in candidates):
        return False
    return any(trial.verdict == NO_GAIN and trial.is_stronger_than(original) for trial in candidates)


def _is_clear_gain(before: Sequence[float], after: Sequence[float]) -> bool:
    """By Wilcoxon's signed-rank test."""
    gains = np.subtract(after, before, dtype=float)
    return bool(gains.any() and wilcoxon(gains, alternative="greater").pvalue < LEVEL)
