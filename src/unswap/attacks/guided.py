"""unswap's own attack: TextFooler's swaps, ranked by gradient, with only the best scored for real.

It sweeps from the clean text through texts of one edit, two edits and so on. Each sweep is wider than the last, so
easy texts cost little, and only the survivors get more candidates, a beam and second thoughts about earlier words.
Against a defended model the gradients come from the classifier inside, and the scores through the defense.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from unswap.attacks.case import Case
from unswap.attacks.limits import Limits
from unswap.attacks.shrink import shrinking
from unswap.attacks.slopes import Swap, promising
from unswap.attacks.textfooler import TextFooler
from unswap.engine import Search
from unswap.text import Text

GRADIENT_PASSES = 3  # one forward, and a backward that counts as two


@dataclass(frozen=True, kw_only=True)
class Guided:
    """`effort` is the most passes to spend, as a multiple of the number of possible swaps."""

    name: str = "guided"
    limits: Limits = TextFooler.limits
    effort: float = 1.5
    sweeps: int = 12
    width: int = 6

    def search(self, case: Case) -> Search[None]:
        yield from shrinking(case, self._sweeps(case))

    def _sweeps(self, case: Case) -> Search[None]:
        options = yield from TextFooler().options(case)
        frontier = _Frontier(case, options, (yield from case.baseline()))
        budget = self.effort * sum(map(len, options.values()))
        for sweep in range(self.sweeps):
            level, best = 0, float("-inf")
            while level <= case.rules.cap:
                beam = frontier.best(level, 1 + sweep // 2)
                if not beam or (not sweep and level == case.rules.cap):
                    break
                if beam[0][0] > best:  # more edits are worth extending only if they have gained something
                    best = beam[0][0]
                    for _, text in beam:
                        if case.queries + GRADIENT_PASSES * case.gradients > budget:
                            return
                        yield from frontier.expand(text, self.width * (1 + sweep))
                level = level + 1 if sweep else max(level + 1, frontier.leading_level())


class _Frontier:
    """Every text scored so far, and what is still to be tried on each."""

    def __init__(self, case: Case, options: dict[int, list[str]], clean: float) -> None:
        self.case, self.options = case, options
        self.scores = {frozenset[Swap](): clean}
        self.levels: dict[int, list[tuple[float, Text]]] = defaultdict(list, {0: [(clean, case.text)]})
        self.untried: dict[frozenset[Swap], Iterator[Swap]] = {}
        self.gains: dict[Swap, float] = {}  # as last measured, on whichever text

    def best(self, level: int, size: int) -> list[tuple[float, Text]]:
        return sorted(self.levels[level], key=lambda entry: -entry[0])[:size]

    def leading_level(self) -> int:
        return len(max(self.scores, key=self.scores.__getitem__))

    def expand(self, text: Text, width: int) -> Search[None]:
        key, room = frozenset(text.swaps), self.case.rules.cap - len(text.swaps)
        if key not in self.untried:
            options = self.options if room else {position: self.options[position] for position in text.changed}
            self.untried[key] = iter((yield from promising(self.case, text, options)))

        def is_new(swap: Swap) -> bool:
            return frozenset(text.swap(*swap).swaps) not in self.scores

        # Swaps that helped elsewhere are a surer guide than the gradient, so they get a share of the width.
        proven = [swap for swap in self._proven(text) if room and is_new(swap)][: width // 3]
        fresh = islice((swap for swap in self.untried[key] if swap not in proven and is_new(swap)), width - len(proven))
        candidates = yield from self.case.rules.apply(text, [*proven, *fresh])
        for candidate, score in zip(candidates, (yield from self._score(candidates))):
            if len(candidate.swaps) > len(text.swaps):
                self.gains[candidate.swaps[-1]] = score - self.scores[key]

        # Gains at different words roughly add up, so a query or two can leap several edits ahead.
        leap, promised, leaps = text, self.scores[key], []
        for swap in self._proven(text)[: min(room, 4)]:
            if promised < 0 and (longer := (yield from self.case.rules.apply(leap, [swap]))):
                leap, promised = longer[0], promised + self.gains[swap]
                leaps.append(leap)
        yield from self._score([leap for leap in leaps if frozenset(leap.swaps) not in self.scores])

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
            self.scores[frozenset(text.swaps)] = score
            self.levels[len(text.swaps)].append((score, text))
        return scores
