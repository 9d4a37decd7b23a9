"""The guided attack's memory: every text scored so far, and what is still to be tried on each."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from unswap.engine import Search
from unswap.search.gradient import Swap, promising
from unswap.search.state import Case
from unswap.text import Text

LEAP = 4  # the most swaps to add at once on one kind of evidence


class Frontier:
    def __init__(self, case: Case, options: dict[int, list[str]], clean: float) -> None:
        self.case, self.options = case, options
        self.scores = {frozenset[Swap](): clean}
        self.levels: dict[int, list[tuple[float, Text]]] = defaultdict(list, {0: [(clean, case.text)]})
        self.untried: dict[frozenset[Swap], Iterator[Swap]] = {}
        self.ranked: dict[frozenset[Swap], list[Swap]] = {}
        self.gains: dict[Swap, float] = {}  # as last measured, on whichever text

    def best(self, level: int, size: int) -> list[tuple[float, Text]]:
        return sorted(self.levels[level], key=lambda entry: -entry[0])[:size]

    def leader(self) -> Text:
        return max(chain.from_iterable(self.levels.values()), key=lambda entry: entry[0])[1]

    def expand(self, text: Text, width: int) -> Search[None]:
        key, room = text.key, self.case.rules.cap - len(text.swaps)
        if key not in self.untried:
            options = self.options if room else {position: self.options[position] for position in text.changed}
            self.ranked[key] = yield from promising(self.case, text, options)
            self.untried[key] = iter(self.ranked[key])

        def is_new(swap: Swap) -> bool:
            return text.swap(*swap).key not in self.scores

        # Swaps that helped elsewhere are a surer guide than the gradient, so they get a share of the width.
        proven = [swap for swap in self._proven(text) if room and is_new(swap)][: width // 3]
        fresh = islice((swap for swap in self.untried[key] if swap not in proven and is_new(swap)), width - len(proven))
        candidates = yield from self.case.rules.apply(text, [*proven, *fresh])
        for candidate, score in zip(candidates, (yield from self._score(candidates))):
            if len(candidate.swaps) > len(text.swaps):
                self.gains[candidate.swaps[-1]] = score - self.scores[key]
        yield from self._leap(text)

    def _leap(self, text: Text) -> Search[None]:
        """Gains at different words roughly add up, so a query or two can get several edits ahead."""
        key, room = text.key, self.case.rules.cap - len(text.swaps)
        leap, promised, leaps = text, self.scores[key], []
        for swap in self._proven(text)[: min(room, LEAP)]:
            if promised < 0 and (longer := (yield from self.case.rules.apply(leap, [swap]))):
                leap, promised = longer[0], promised + self.gains[swap]
                leaps.append(leap)
        # On a plateau no single swap shows its worth, so also try the gradient's best at several more words.
        if promised < self.scores[key] / 2 and (extra := min(LEAP, (self.case.rules.cap - len(leap.swaps)) // 2)):
            unmeasured = (swap for swap in self.ranked[key] if swap not in self.gains)
            goal = len(leap.swaps) + extra
            for swap in islice(unmeasured, 4 * extra):
                if len(leap.swaps) < goal and swap[0] not in leap.changed:
                    leap = [*(yield from self.case.rules.apply(leap, [swap])), leap][0]
            leaps = list(dict.fromkeys([*leaps, leap]))
        yield from self._score([leap for leap in leaps if leap.key not in self.scores])

    def _proven(self, text: Text) -> list[Swap]:
        """The best measured swap at each position that `text` has not changed, best first."""
        best: dict[int, Swap] = {}
        for swap in sorted(self.gains, key=lambda swap: -self.gains[swap]):
            if self.gains[swap] > 0 and swap[0] not in text.changed:
                best.setdefault(swap[0], swap)
        return list(best.values())

    def _score(self, texts: list[Text]) -> Search[list[float]]:
        scores = (yield from self.case.attempt(texts)).tolist()
        for text, score in zip(texts, scores):
            self.scores[text.key] = score
            self.levels[len(text.swaps)].append((score, text))
        return scores
