"""The figures of a guard: what each trick gets past it, and what another cut-off would catch.

A text's lead is how far its score stands above the deployed cut-off, in logits. The guard flags it if that is above 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from unswap.core.decision import log_odds_of, sigmoid
from unswap.core.outcome import Outcome
from unswap.results.figures import by_row, interval, worst_cases
from unswap.results.summary import CutoffFigures, TrickFigures

WIDEST = 7  # log-odds: the trade-off reaches from under 0.001 to over 0.999
STEP = 0.125
JUST_ABOVE = 1e-9


@dataclass(frozen=True)
class Leads:
    """Of the texts that should be flagged, in order of their rows, and of the others."""

    clean: np.ndarray
    attacked: np.ndarray  # the lowest that any attack reached
    others: np.ndarray

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], others: Sequence[float]) -> "Leads":
        groups = by_row(outcomes)
        worst = worst_cases(outcomes)
        attacked = [_attacked_lead(outcome, groups[outcome.row]) for outcome in worst]
        return cls(np.array(list(map(_clean_lead, worst))), np.array(attacked), np.array(others))

    def shift_to(self, false_alarms: int) -> float:
        """By how much the cut-off must rise to leave that many at most."""
        highest_first = np.sort(self.others)[::-1]
        return max(float(highest_first[false_alarms]), 0.0) if false_alarms < len(self.others) else 0.0


def trick_figures(outcomes: Sequence[Outcome]) -> dict[str, TrickFigures]:
    """Among the texts that the guard flags when they are clean."""
    margins: dict[str, list[float | None]] = {}
    for outcome in sorted(outcomes, key=lambda outcome: outcome.row):
        if outcome.outcome != "wrong":
            for name, margin in outcome.tricks.items():
                margins.setdefault(name, []).append(margin)
    found = {}
    for name, own in margins.items():
        through = len([margin for margin in own if margin is not None and margin > 0])
        found[name] = TrickFigures(
            tried=len(own), got_through=through, refused=own.count(None), interval=interval(through, len(own))
        )
    return found


def trade_off(leads: Leads, cutoff: float, *, was_attacked: bool) -> list[CutoffFigures]:
    """At a range of cut-offs, the deployed one among them."""
    deployed = log_odds_of(cutoff)
    found = []
    for log_odds in sorted({deployed, *np.arange(-WIDEST, WIDEST + STEP, STEP).tolist()}):
        shift = log_odds - deployed
        found.append(
            CutoffFigures(
                cutoff=float(sigmoid(np.array(log_odds))),
                caught_clean=float(np.mean(leads.clean > shift)),
                caught_attacked=float(np.mean(leads.attacked > shift)) if was_attacked else None,
                false_alarms=float(np.mean(leads.others > shift)) if len(leads.others) else None,
            )
        )
    return found


def _clean_lead(outcome: Outcome) -> float:
    if outcome.margin is None:  # the model raised
        return -inf
    return outcome.margin if outcome.predicted == outcome.label else -outcome.margin


def _attacked_lead(worst: Outcome, outcomes: Sequence[Outcome]) -> float:
    if worst.outcome == "untested":  # unknown, so it gets no credit at any cut-off
        return -inf
    reached = [-outcome.best_margin for outcome in outcomes if outcome.best_margin is not None]
    lowest = min([_clean_lead(worst), *reached])
    return max(lowest, JUST_ABOVE) if worst.outcome == "survived" else lowest
