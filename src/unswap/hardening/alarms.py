"""Set a cut-off so that a defense adds no more than a given share of false alarms, on new texts too."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log

import numpy as np
from scipy.stats import binom

from unswap.core.text import Input
from unswap.defenses.score import Score

RISK = 0.2  # that the true share is above the one asked for
LEAST_SHARE = 1e-4
FEWEST_COUNTED = 3  # texts above a cut-off, for it to be set by counting
TAIL = 12  # the highest leads, from which it is estimated otherwise
AIMED_AT = 0.45  # of the share, by that estimate, which gives about the same risk
ASKED_AT_ONCE = 16
CLEARANCE = 1e-3  # logits, so that rounding cannot flag the text that set the cut-off


@dataclass
class Leads:
    """A guard's leads, each asked for once."""

    score: Score
    known: dict[Input, float] = field(default_factory=dict)

    def __call__(self, texts: Sequence[Input]) -> np.ndarray:
        new = [text for text in dict.fromkeys(texts) if text not in self.known]
        if new:
            self.known.update(zip(new, self.score.lead(self.score(new)).tolist()))
        return np.array([self.known[text] for text in texts])


@dataclass(frozen=True)
class Trial:
    """What a defense makes of some harmless texts, each of which is one of the user's rows or was made from it."""

    rows: Sequence[Input]
    texts: Sequence[Input]
    leads: np.ndarray

    def cutoff(self, share: float, bare: Leads) -> float:
        """The lead that only `share` of such texts pass. Those that the bare model flags anyway do not count."""
        share = max(share, LEAST_SHARE)
        expected = share * len(self.texts)
        allowed = int(binom.ppf(RISK, len(self.texts), min(share, 1))) - 1
        highest = self._highest_new(max(allowed + 1, TAIL), bare)
        if len(highest) <= max(allowed, 0):
            return -np.inf
        if allowed >= FEWEST_COUNTED:
            return float(highest[allowed]) + CLEARANCE
        # One odd text would decide. So the highest leads are taken to thin out exponentially, and that is followed.
        spread = (highest - highest[-1]).sum() / max(len(highest) - 1, 1)
        return float(highest[-1] + spread * max(log(len(highest) / (AIMED_AT * expected)), 0)) + CLEARANCE

    def _highest_new(self, count: int, bare: Leads) -> np.ndarray:
        """The model is asked only about the texts at the top, which spares a large one most of its work."""
        order = [at for at in np.argsort(-self.leads, kind="stable") if np.isfinite(self.leads[at])]
        found: list[float] = []
        for start in range(0, len(order), ASKED_AT_ONCE):
            block = order[start : start + ASKED_AT_ONCE]
            own = np.maximum(bare([self.rows[at] for at in block]), bare([self.texts[at] for at in block]))
            found += self.leads[block][own <= 0].tolist()
            if len(found) >= count:
                break
        return np.array(found[:count])
