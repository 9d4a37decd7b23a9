"""unswap's own attack: TextFooler's swaps, ranked by gradient, with only the best scored for real.

It first descends: it extends the best text so far, and looks wider each time that fails. Texts that survive get sweeps
through the best texts of one edit, two edits and so on, each with more candidates, a wider beam and second thoughts
about earlier words. So easy texts cost little.
Against a defended model the gradients come from the classifier inside, and the scores through the defense.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from unswap.attacks.textfooler import TextFooler
from unswap.engine import Search
from unswap.search.frontier import Frontier
from unswap.search.shrink import shrinking
from unswap.search.state import Case
from unswap.text import Text
from unswap.threats.constraints import Limits

GRADIENT_PASSES = 3  # one forward, and a backward that counts as two
PATIENCE = 3


@dataclass(frozen=True, kw_only=True)
class Guided:
    """`effort` is the most passes to spend, as a multiple of the number of possible swaps."""

    name: str = "guided"
    limits: Limits = TextFooler.limits
    effort: float = 1
    sweeps: int = 12
    width: int = 6

    def search(self, case: Case) -> Search[None]:
        yield from shrinking(case, self._explore(case))

    def _explore(self, case: Case) -> Search[None]:
        options = yield from TextFooler().options(case)
        frontier = Frontier(case, options, (yield from case.baseline()))
        budget = self.effort * max(sum(map(len, options.values())), 32)
        for text, width in self._plan(frontier, case.rules.cap):
            if case.queries + GRADIENT_PASSES * case.gradients > budget:
                return
            yield from frontier.expand(text, width)

    def _plan(self, frontier: Frontier, cap: int) -> Iterator[tuple[Text, int]]:
        """Which text to extend next, and with how many swaps. It reads the frontier as that grows."""
        misses = 0
        while misses < PATIENCE and len((leader := frontier.leader()).swaps) < cap:
            yield leader, self.width * 2**misses
            misses = misses + 1 if frontier.leader() is leader else 0
        for sweep in range(1, 1 + self.sweeps):
            best = float("-inf")
            for level in range(cap + 1):
                beam = frontier.best(level, 1 + sweep // 2)
                if beam and beam[0][0] > best:  # more edits are worth extending only if they have gained something
                    best = beam[0][0]
                    yield from ((text, self.width * (1 + sweep)) for _, text in beam)
