"""Searches only propose. The referee decides whether a text is a win."""

from dataclasses import dataclass

import numpy as np

from unswap.core.classifier import Classifier
from unswap.core.engine import Request, Search
from unswap.core.goal import Goal
from unswap.core.text import Text
from unswap.search.rules import Rules

# Batching moves fp32 logits by about 1e-6, so a narrower win or gain might not hold for the text on its own.
NOISE = 1e-5


class SearchOver(Exception):
    """The referee confirmed a win, or the queries ran out."""


@dataclass(frozen=True)
class Win:
    text: Text
    logits: np.ndarray


class Referee:
    def __init__(self, classifier: Classifier, goal: Goal, rules: Rules) -> None:
        self._classifier = classifier
        self._goal = goal
        self._rules = rules
        self._win: Win | None = None

    @property
    def win(self) -> Win | None:
        """The last one that it confirmed."""
        return self._win

    def judge(self, text: Text) -> Search[float]:
        """End the search if `text` is within the rules and fools the unmodified model. Otherwise return its margin."""
        is_allowed = yield from self._rules.allow(text)
        if not is_allowed:
            return -np.inf
        (logits,) = yield Request(self._classifier.logits, [text.input])
        margin = float(self._goal.margin(logits))
        if margin > NOISE:
            self._win = Win(text, logits)
            raise SearchOver
        return margin
