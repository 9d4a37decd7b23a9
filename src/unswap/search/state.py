"""One example under one attack: it scores candidates, counts queries, and lets the referee end the search."""

import heapq
from bisect import bisect
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from unswap.engine import Request, Search
from unswap.search.attacked_text import Subject
from unswap.search.context import Arena
from unswap.text import Text
from unswap.threats.constraints import Limits
from unswap.threats.rules import Rules

# Batching moves fp32 logits by about 1e-6, so a narrower win might not hold for the text on its own.
WINNING_MARGIN = 1e-5
CHARACTERS_IN_FLIGHT = 500_000
SLACK = 200  # words past the truncation point that edits could pull into view


class SearchOver(Exception):
    """The referee confirmed a win, or the queries ran out."""


class Case:
    def __init__(self, arena: Arena, subject: Subject, name: str, limits: Limits) -> None:
        self.arena, self.subject, self.text = arena, subject, subject.text
        self.rules = Rules(arena, limits, subject)
        self.rng = Random(f"{arena.seed} {name} {subject.text.input!a}")  # no example depends on another
        per_word = arena.threat.queries_per_word
        self.budget = per_word * len(self.text) if per_word else None
        # A repair reads all of a text, but a bare model only its start, so the rest need not be tokenized again.
        reached = bisect(self.text.spans, (subject.reach[1],))
        self._read = len(self.text) if arena.classifier.bare else reached + SLACK
        self.queries = self.gradients = 0
        self.tried: list[Text] = []
        self.win: tuple[Text, np.ndarray] | None = None
        self.closest: list[tuple[float, int, Text]] = []  # the nearest misses: margin, order of trial, text

    def baseline(self) -> Search[float]:
        """The clean text's margin, as the search sees it. This counts as a query."""
        return float((yield from self.probe([self.text]))[0])

    def probe(self, texts: Sequence[Text]) -> Search[np.ndarray]:
        """The attacker's margin on texts that only inform the search, such as one with a word deleted."""
        if self.budget is not None and self.queries + len(texts) > self.budget:
            raise SearchOver
        self.queries += len(texts)
        known = self.subject.scores
        missing = [text for text in texts if text.key not in known]
        size = CHARACTERS_IN_FLIGHT // (len(self.text.source) + 1) + 16
        for part in (missing[start : start + size] for start in range(0, len(missing), size)):
            logits = yield Request(self.arena.classifier.fast_logits, [text.head(self._read) for text in part])
            known.update(zip((text.key for text in part), self.margins(logits).tolist()))
        return np.array([known[text.key] for text in texts])

    def attempt(self, candidates: Sequence[Text]) -> Search[np.ndarray]:
        """The attacker's margin on each candidate. They are scored in order, a few at a time, until one wins."""
        scores: list[float] = []
        while len(scores) < len(candidates):
            size = max(4, len(scores) // 2)
            size = size if self.budget is None else max(1, min(size, self.budget - self.queries))
            chunk = candidates[len(scores) : len(scores) + size]
            for text, score in zip(chunk, (yield from self.probe(chunk))):
                self.tried.append(text)
                if not score <= 0:  # NaN too, or a broken fast pass would look robust
                    score = yield from self.referee(text)
                else:
                    self.closest = heapq.nlargest(2, [*self.closest, (score, len(self.tried), text)])
                scores.append(score)
        return np.array(scores)

    def referee(self, text: Text) -> Search[float]:
        """End the search if `text` is within the rules and fools the unmodified model. Otherwise return its margin."""
        if not (yield from self.rules.allow(text)):
            return -np.inf
        (logits,) = yield Request(self.arena.classifier.logits, [text.input])
        margin = float(self.margins(logits))
        if margin > WINNING_MARGIN:
            self.win = text, logits
            raise SearchOver
        return margin

    def appeal(self) -> Search[None]:
        """Rounding in the fast pass may have hidden a win, so the near misses go to the referee too."""
        for score, _, text in self.closest:
            if score > 0.2 * self.subject.margin:
                yield from self.referee(text)

    def margins(self, logits: Any) -> np.ndarray:
        return self.subject.goal.margin(np.asarray(logits))
