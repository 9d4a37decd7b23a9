"""One example under one attack: it scores candidates, counts queries, and hands likely wins to the referee."""

import heapq
from bisect import bisect
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from unswap.core.classifier import DraftQuery
from unswap.core.engine import Request, Search
from unswap.core.text import Edit, Text
from unswap.search.attacked_text import AttackedText
from unswap.search.context import AttackContext
from unswap.search.referee import Referee, SearchOver, Win
from unswap.search.rules import Rules
from unswap.threats.constraint import Constraint

CHARACTERS_IN_FLIGHT = 500_000
SLACK = 200  # words past the truncation point that edits could pull into view
FOR_FINALISTS = 4  # queries that drafts leave over
NEAR = 0.2  # a miss is near once no more than this share of the clean margin is left


class Scored(NamedTuple):
    margin: float
    text: Text


class SearchState:
    """All that an attack's `search` is given."""

    def __init__(
        self, context: AttackContext, attacked: AttackedText, name: str, constraints: Sequence[Constraint]
    ) -> None:
        self.context = context
        self.attacked = attacked
        self.text = attacked.text
        self.rules = Rules(context, attacked, constraints)
        self._seed = f"{context.seed} {name} {self.text.input!a}"  # no example depends on another
        self.rng = Random(self._seed)
        self.is_drafting = False  # whether a published recipe may use drafts for now
        self.queries = 0
        self.gradients = 0
        self.misled = 0  # how often a full pass has shown that drafts did not put the best edit first
        self.tricks: dict[str, float | None] = {}  # each fixed trick's margin, or None if the model refused the text
        self.trick: str | None = None  # the one that went to the referee last
        self.tried: list[Text] = []
        self._misses: list[tuple[float, int]] = []  # the nearest two: margin, and place in `tried`
        self._referee = Referee(context.classifier, attacked.goal, self.rules)

        self._score = context.drafts.logits if context.drafts else context.classifier.fast_logits

        per_word = context.threat.queries_per_word
        self._budget = per_word * max(len(self.text), 1) if per_word else None
        # A repair reads all of a text, but a bare model only its start, so the rest need not be tokenized again.
        words_seen = bisect(self.text.spans, (attacked.visible_span[1],))
        self._words_sent = len(self.text) if context.classifier.bare else words_seen + SLACK

    @property
    def win(self) -> Win | None:
        return self._referee.win

    @property
    def nearest_misses(self) -> list[Text]:
        return [self.tried[place] for _, place in self._misses]

    @property
    def best_margin(self) -> float:
        """Of the attempts that missed."""
        return max((margin for margin, _ in self._misses), default=-np.inf)

    def start_again(self) -> None:
        """For a search that uses nothing that this one found, and so has the same random draws and budget."""
        self.rng.seed(self._seed)
        self.queries = 0

    def clean_margin(self) -> Search[float]:
        """As the search sees it. This counts as a query."""
        (margin,) = yield from self.probe([self.text])
        return float(margin)

    def probe(self, texts: Sequence[Text]) -> Search[np.ndarray]:
        """The attacker's margin on texts that only inform the search, such as one with a word deleted."""
        if self._budget is not None and self.queries + len(texts) > self._budget:
            raise SearchOver
        self.queries += len(texts)
        known = self.attacked.margins
        missing = [text for text in texts if text.key not in known]
        size = CHARACTERS_IN_FLIGHT // (len(self.text.source) + 1) + 16
        for start in range(0, len(missing), size):
            part = missing[start : start + size]
            inputs = [text.head(self._words_sent) for text in part]
            logits = yield Request(self._score, inputs)
            margins = self.attacked.goal.margin(np.asarray(logits))
            known.update(zip([text.key for text in part], margins.tolist()))
        return np.array([known[text.key] for text in texts])

    def settle(self, text: Text) -> Search[float]:
        """The margin of a text that has been probed, this time from the unmodified model."""
        (logits,) = yield Request(self.context.classifier.logits, [text.input])
        self.attacked.margins[text.key] = float(self.attacked.goal.margin(logits))
        return self.attacked.margins[text.key]

    def draft(self, text: Text, edits: Sequence[Edit], neighbours: int = 1) -> Search[np.ndarray]:
        """What drafts promise that each edit of `text` would add to the attacker's margin.

        Each counts as a query, as it would for an attacker without them. Those past the budget get minus infinity.
        """
        assert self.context.drafts
        gains = np.full(len(edits), -np.inf)
        if self._budget is not None:
            edits = edits[: max(self._budget - self.queries - FOR_FINALISTS, 0)]
        if not edits:
            return gains
        self.queries += len(edits)
        spans = tuple((*text.current_span(edit), edit.new) for edit in edits)
        query = DraftQuery(text.head(self._words_sent), spans, neighbours)
        (logits,) = yield Request(self.context.drafts.estimates, [query])
        margins = self.attacked.goal.margin(logits)
        gains[: len(edits)] = margins[1:] - margins[0]
        return gains

    def attempt(self, candidates: Sequence[Text]) -> Search[np.ndarray]:
        """The attacker's margin on each candidate. They are scored in order, a few at a time, until one wins."""
        margins: list[float] = []
        while len(margins) < len(candidates):
            done = len(margins)
            chunk = candidates[done : done + self._chunk_size(done)]
            for text, margin in zip(chunk, (yield from self.probe(chunk))):
                self.tried.append(text)
                if not margin <= 0:  # NaN too, or a broken fast pass would look robust
                    margin = yield from self._referee.judge(text)
                else:
                    self._misses = heapq.nlargest(2, [*self._misses, (margin, len(self.tried) - 1)])
                margins.append(margin)
        return np.array(margins)

    def recheck_near_misses(self) -> Search[None]:
        """Rounding in the fast pass may have hidden a win, so the near misses go to the referee too."""
        for margin, place in self._misses:
            if margin > NEAR * self.attacked.clean_margin:
                yield from self._referee.judge(self.tried[place])

    def _chunk_size(self, done: int) -> int:
        """Small at first, as the best candidates come first and a win ends the search."""
        size = max(4, done // 2)
        if self._budget is None:
            return size
        return max(1, min(size, self._budget - self.queries))
