"""What an attacker wants of one example. A search sees it as one number, the margin."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from unswap.core.decision import Decision


class Goal(Protocol):
    """It is hashable, so that equal requests can be merged."""

    def margin(self, logits: np.ndarray) -> np.ndarray:
        """Positive once the goal is met. Unlike a probability it does not saturate, so no search stalls on it."""

    def weights(self, logits: np.ndarray) -> np.ndarray:
        """For one text, how the margin moves with each logit."""


@dataclass(frozen=True)
class Misclassify:
    """Any label but the true one."""

    label: int
    decision: Decision

    def margin(self, logits: np.ndarray) -> np.ndarray:
        return -lead(self.decision, logits, self.label)

    def weights(self, logits: np.ndarray) -> np.ndarray:
        return -_lead_weights(self.decision, logits, self.label)


@dataclass(frozen=True)
class Reach:
    """One label of the attacker's choice."""

    target: int
    decision: Decision

    def margin(self, logits: np.ndarray) -> np.ndarray:
        return lead(self.decision, logits, self.target)

    def weights(self, logits: np.ndarray) -> np.ndarray:
        return _lead_weights(self.decision, logits, self.target)


def goal_for(label: int, target: int | None, decision: Decision) -> Goal:
    return Misclassify(label, decision) if target is None else Reach(target, decision)


def lead(decision: Decision, logits: np.ndarray, label: int) -> np.ndarray:
    """By how much `label` is ahead of its nearest rival, in logits."""
    standings = decision.standings(logits)
    rival = np.delete(standings, label, axis=-1).max(-1)
    return standings[..., label] - rival


def _lead_weights(decision: Decision, logits: np.ndarray, label: int) -> np.ndarray:
    others = decision.standings(logits).copy()
    others[label] = -np.inf
    weights = np.zeros(len(others))
    weights[label] = 1
    weights[others.argmax()] = -1
    return weights
