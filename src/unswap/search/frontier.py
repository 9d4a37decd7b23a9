"""A beam search's memory: every text scored so far, and what is still to be tried on each."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from unswap.core.engine import Search
from unswap.core.text import Edit, Swap, Text
from unswap.search.gradient import rank_by_gradient
from unswap.search.state import Scored, SearchState

LEAP = 4  # the most swaps to add at once on one kind of evidence

Key = frozenset[Edit]


class Frontier:
    def __init__(self, state: SearchState, options: dict[int, list[str]], clean_margin: float) -> None:
        self.state = state
        self.options = options
        self.margins: dict[Key, float] = {state.text.key: clean_margin}
        self.by_edits: dict[int, list[Scored]] = defaultdict(list)
        self.by_edits[0].append(Scored(clean_margin, state.text))
        self.ranked: dict[Key, list[Swap]] = {}  # by the gradient at that text
        self.untried: dict[Key, Iterator[Swap]] = {}
        self.gains: dict[Swap, float] = {}  # as last measured, on whichever text

    def best(self, edits: int, count: int) -> list[Scored]:
        return sorted(self.by_edits[edits], key=lambda scored: -scored.margin)[:count]

    def leader(self) -> Text:
        return max(chain.from_iterable(self.by_edits.values()), key=lambda scored: scored.margin).text

    def expand(self, text: Text, width: int) -> Search[None]:
        """Score `width` texts that are one swap away from `text`, and a few that are several away."""
        has_room = self._room(text) > 0
        if text.key not in self.ranked:
            options = self.options if has_room else {position: self.options[position] for position in text.changed}
            self.ranked[text.key] = yield from rank_by_gradient(self.state, text, options)
            self.untried[text.key] = iter(self.ranked[text.key])

        def is_new(swap: Swap) -> bool:
            return text.swap(*swap).key not in self.margins

        # Swaps that helped elsewhere are a surer guide than the gradient, so they get a share of the width.
        proven = [swap for swap in self._proven(text) if has_room and is_new(swap)][: width // 3]
        fresh = (swap for swap in self.untried[text.key] if swap not in proven and is_new(swap))
        candidates = yield from self.state.rules.apply(text, [*proven, *islice(fresh, width - len(proven))])
        margins = yield from self._score(candidates)
        for candidate, margin in zip(candidates, margins):
            if len(candidate.changes) > len(text.changes):
                self.gains[candidate.swaps[-1]] = margin - self.margins[text.key]
        yield from self._leap(text)

    def _leap(self, text: Text) -> Search[None]:
        """Gains at different words roughly add up, so a query or two can get several edits ahead."""
        leap = text
        leaps = []
        promised = self.margins[text.key]
        for swap in self._proven(text)[: min(self._room(text), LEAP)]:
            if promised >= 0:
                break
            if longer := (yield from self._with(leap, swap)):
                leap = longer
                leaps.append(leap)
                promised += self.gains[swap]
        # On a plateau no single swap shows its worth, so also try the gradient's best at several more words.
        is_on_plateau = promised < self.margins[text.key] / 2
        extra = min(LEAP, self._room(leap) // 2)
        if is_on_plateau and extra:
            leap = yield from self._with_unmeasured(leap, self.ranked[text.key], extra)
            leaps = list(dict.fromkeys([*leaps, leap]))
        yield from self._score([leap for leap in leaps if leap.key not in self.margins])

    def _with_unmeasured(self, text: Text, ranked: list[Swap], count: int) -> Search[Text]:
        wanted = len(text.changes) + count
        unmeasured = (swap for swap in ranked if swap not in self.gains)
        for position, word in islice(unmeasured, 4 * count):
            if len(text.changes) < wanted and position not in text.changed:
                text = (yield from self._with(text, (position, word))) or text
        return text

    def _with(self, text: Text, swap: Swap) -> Search[Text | None]:
        """None if the rules forbid it."""
        allowed = yield from self.state.rules.apply(text, [swap])
        return allowed[0] if allowed else None

    def _room(self, text: Text) -> int:
        return self.state.rules.most_edits - len(text.changes)

    def _proven(self, text: Text) -> list[Swap]:
        """The best measured swap at each position that `text` has not changed, best first."""
        best: dict[int, Swap] = {}
        for swap in sorted(self.gains, key=lambda swap: -self.gains[swap]):
            position, _ = swap
            if self.gains[swap] > 0 and position not in text.changed:
                best.setdefault(position, swap)
        return list(best.values())

    def _score(self, texts: list[Text]) -> Search[list[float]]:
        margins = (yield from self.state.attempt(texts)).tolist()
        for text, margin in zip(texts, margins):
            self.margins[text.key] = margin
            self.by_edits[len(text.changes)].append(Scored(margin, text))
        return margins
