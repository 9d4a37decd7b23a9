"""See any model as a guard: it flags a text, or lets it pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unswap.core.classifier import Classifier, Description, DraftQuery, Drafts, GradientQuery, Gradients
from unswap.core.decision import DEFAULT_CUTOFF, Cutoff, Decision, Independent, flag_lead, log_odds_of
from unswap.core.goal import Goal
from unswap.core.text import Input
from unswap.core.wrapper import Wrapper

PASSED = 0
FLAGGED = 1
MOST_NAMED = 2  # labels that the guard's own two are named after


@dataclass(frozen=True)
class _Score:
    """From a model's logits to the guard's two."""

    decision: Decision
    flagging: tuple[int, ...]

    @property
    def cutoff(self) -> float:
        """Where the labels have several, that of the first. The others keep their distance from it."""
        if isinstance(self.decision, Independent) and self.decision.cutoffs:
            return self.decision.cutoffs[self.flagging[0]]
        if isinstance(self.decision, Cutoff) and self.decision.labels == self.flagging:
            return self.decision.probability
        return DEFAULT_CUTOFF

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        lead = flag_lead(self.decision, self.flagging, logits)
        return np.stack([np.zeros_like(lead), lead + log_odds_of(self.cutoff)], axis=-1)

    def weights(self, logits: np.ndarray) -> np.ndarray:
        """For one text, how the second of the two moves with each of the model's logits."""
        standings = self.decision.standings(logits)
        is_flagging = np.isin(range(len(standings)), self.flagging)
        weights = np.zeros(len(standings))
        weights[np.where(is_flagging, standings, -np.inf).argmax()] = 1
        if not isinstance(self.decision, Independent):
            weights[np.where(is_flagging, -np.inf, standings).argmax()] = -1
        return weights


class Guard(Wrapper):
    """It has two labels, and flags exactly the texts to which `inner` gives one of the labels `flagging`."""

    def __init__(self, inner: Classifier, flagging: Sequence[int]) -> None:
        super().__init__(inner)
        self.flagging = tuple(sorted(flagging))
        self._score = _Score(inner.decision, self.flagging)
        self.cutoff = self._score.cutoff
        self.labels = self._two_labels()
        self.decision = Cutoff((FLAGGED,), self.cutoff)
        self.bare = Guard(inner.bare, flagging) if inner.bare else None

    @property
    def names(self) -> list[str]:
        """Of the model's labels that flag."""
        return [self.inner.labels[index] for index in self.flagging]

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._score(self.inner.logits(texts))

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._score(self.inner.fast_logits(texts))

    def gradients(self) -> Gradients | None:
        gradients = self.inner.gradients()
        return gradients and _GuardGradients(gradients, self._score)

    def drafts(self) -> Drafts | None:
        drafts = self.inner.drafts()
        if not drafts:
            return None
        return replace(drafts, logits=partial(self._kept_logits, drafts), estimates=partial(self._estimates, drafts))

    def describe(self) -> Description:
        guard = {"flags": self.names, "of": list(self.inner.labels), "cutoff": self.cutoff}
        return replace(self.inner.describe(), guard=guard)

    def with_options(self, *, precision: str | None = None, labels: Sequence[str] | None = None) -> Classifier:
        return Guard(self.inner.with_options(precision=precision, labels=labels), self.flagging)

    def _kept_logits(self, drafts: Drafts, texts: Sequence[Input]) -> np.ndarray:
        return self._score(drafts.logits(texts))

    def _estimates(self, drafts: Drafts, queries: Sequence[DraftQuery]) -> list[np.ndarray]:
        return list(map(self._score, drafts.estimates(queries)))

    def _two_labels(self) -> list[str]:
        if len(self.names) > MOST_NAMED:
            return ["passed", "flagged"]
        flagged = " or ".join(self.names)
        rest = [label for label in self.inner.labels if label not in self.names]
        has_own_name = len(rest) == 1 and not isinstance(self.inner.decision, Independent)
        return [rest[0] if has_own_name else f"not {flagged}", flagged]


@dataclass(frozen=True)
class _GoalInside:
    """A goal against the guard, in terms of the model's own logits."""

    goal: Goal
    score: _Score

    def margin(self, logits: np.ndarray) -> np.ndarray:
        return self.goal.margin(self.score(logits))

    def weights(self, logits: np.ndarray) -> np.ndarray:
        return self.goal.weights(self.score(logits))[FLAGGED] * self.score.weights(logits)


@dataclass(frozen=True)
class _GuardGradients:
    inner: Gradients
    score: _Score

    def gains(self, queries: Sequence[GradientQuery]) -> list[list[np.ndarray]]:
        return self.inner.gains([replace(query, goal=_GoalInside(query.goal, self.score)) for query in queries])
