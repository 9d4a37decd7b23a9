"""How a model turns its logits into labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import Any, Protocol

import numpy as np

from unswap.errors import InputError

DEFAULT_CUTOFF = 0.5


class Decision(Protocol):
    def standings(self, logits: np.ndarray) -> np.ndarray:
        """`logits`, shifted so that the label that the model picks is the highest. The last axis is the labels."""


@dataclass(frozen=True)
class Argmax:
    """The likeliest label."""

    def standings(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(logits, np.float64)


@dataclass(frozen=True)
class Cutoff:
    """The likeliest of `labels` once they pass `probability` together, and otherwise the likeliest of the rest."""

    labels: tuple[int, ...]
    probability: float

    def __post_init__(self) -> None:
        _check_cutoff(self.probability)

    def standings(self, logits: np.ndarray) -> np.ndarray:
        standings = np.array(logits, np.float64)
        own = standings[..., list(self.labels)]
        others = np.delete(standings, self.labels, axis=-1)
        log_odds = np.logaddexp.reduce(own, axis=-1) - np.logaddexp.reduce(others, axis=-1)
        best = others.max(-1) + log_odds - log_odds_of(self.probability)
        standings[..., list(self.labels)] = own - own.max(-1, keepdims=True) + best[..., None]
        return standings


@dataclass(frozen=True)
class Independent:
    """A multi-label model's: each logit is its label's log-odds, and a text has every label that stands above 0."""

    cutoffs: tuple[float, ...] | None = None  # one for each label; None if the user has set none

    def __post_init__(self) -> None:
        for cutoff in self.cutoffs or ():
            _check_cutoff(cutoff)

    def standings(self, logits: np.ndarray) -> np.ndarray:
        needed = [log_odds_of(cutoff) for cutoff in self.cutoffs or [DEFAULT_CUTOFF]]
        return np.asarray(logits, np.float64) - needed


def _check_cutoff(probability: float) -> None:
    if not 0 < probability < 1:
        raise InputError(f"A cut-off is a probability between 0 and 1, not {probability}.")


def log_odds_of(probability: float) -> float:
    return log(probability / (1 - probability))


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


def decide(decision: Decision, logits: np.ndarray) -> np.ndarray:
    """The index of the label that the model picks, for each row of `logits`."""
    return decision.standings(logits).argmax(-1)


def flag_lead(decision: Decision, flagging: Sequence[int], logits: np.ndarray) -> np.ndarray:
    """Above 0 for each row to which the model gives one of the labels `flagging`."""
    standings = decision.standings(logits)
    lead = standings[..., list(flagging)].max(-1)
    if isinstance(decision, Independent):
        return lead
    return lead - np.delete(standings, flagging, axis=-1).max(-1)


def with_flag_lead(decision: Decision, flagging: Sequence[int], logits: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """`logits`, with those of the labels `flagging` moved so that each row has its `lead`."""
    if isinstance(decision, Cutoff) and set(decision.labels) not in _sides(flagging, logits.shape[-1]):
        raise InputError("The cut-off is for other labels than those that the defense guards. Give it for those.")
    moved = np.array(logits, np.float64)
    shift = np.asarray(lead - flag_lead(decision, flagging, logits))
    moved[..., list(flagging)] += shift[..., None]
    return moved


def _sides(flagging: Sequence[int], count: int) -> list[set[int]]:
    return [set(flagging), set(range(count)) - set(flagging)]


def probabilities(logits: np.ndarray) -> np.ndarray:
    return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True, dtype=np.float64))


def ranked(labels: Sequence[str], decision: Decision, logits: np.ndarray, scores: np.ndarray) -> list[dict[str, Any]]:
    """One text's `scores` as Hugging Face's pipelines and servers give them, with the model's pick first.

    No order shows which labels of a multi-label model pass the user's cut-offs, so each entry then says `flagged`.
    """
    standings = decision.standings(logits)
    entries = []
    for index in np.argsort(-standings, kind="stable"):
        entry: dict[str, Any] = {"label": labels[index], "score": float(scores[index])}
        if isinstance(decision, Independent) and decision.cutoffs:
            entry["flagged"] = bool(standings[index] > 0)
        entries.append(entry)
    return entries
