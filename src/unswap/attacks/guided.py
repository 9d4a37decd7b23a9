"""unswap's own attack: TextFooler's swaps, ranked by gradient, with only the best scored for real.

It first descends: it extends the best text so far, and looks wider each time that fails. Texts that survive get sweeps
through the best texts of one edit, two edits and so on, each with more candidates, a wider beam and second thoughts
about earlier words. So easy texts cost little.
Against a defended model the gradients come from the classifier inside, and the scores through the defense.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from unswap.attacks.textfooler import TextFooler
from unswap.core.engine import Search
from unswap.core.text import Text
from unswap.search.attack import Attack, Tries
from unswap.search.frontier import Frontier
from unswap.search.shrink import shrinking
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint

GRADIENT_PASSES = 3  # one forward, and a backward that counts as two
PATIENCE = 3


@dataclass(frozen=True, kw_only=True)
class Guided(Attack):
    """`effort` is the most passes to spend, as a multiple of the number of possible swaps."""

    tries = Tries.LEXICON

    name: str = "guided"
    constraints: tuple[Constraint, ...] = TextFooler.constraints
    effort: float = 1
    sweeps: int = 12
    width: int = 6

    def search(self, state: SearchState) -> Search[None]:
        yield from shrinking(state, self._explore(state))

    def _explore(self, state: SearchState) -> Search[None]:
        options = yield from TextFooler().options(state, state.rules)
        clean_margin = yield from state.clean_margin()
        frontier = Frontier(state, options, clean_margin)
        possible_swaps = sum(map(len, options.values()))
        most_passes = self.effort * max(possible_swaps, 32)
        most_edits = state.rules.most_edits
        for text, width in chain(self._descent(frontier, most_edits), self._sweeps(frontier, most_edits)):
            if state.queries + GRADIENT_PASSES * state.gradients > most_passes:
                return
            yield from frontier.expand(text, width)

    def _descent(self, frontier: Frontier, most_edits: int) -> Iterator[tuple[Text, int]]:
        """Which text to extend next, and with how many swaps. It reads the frontier as that grows."""
        misses = 0
        while misses < PATIENCE:
            leader = frontier.leader()
            if len(leader.changes) >= most_edits:
                return
            yield leader, self.width * 2**misses
            misses = misses + 1 if frontier.leader() is leader else 0

    def _sweeps(self, frontier: Frontier, most_edits: int) -> Iterator[tuple[Text, int]]:
        for sweep in range(1, 1 + self.sweeps):
            best = float("-inf")
            for edits in range(most_edits + 1):
                beam = frontier.best(edits, 1 + sweep // 2)
                if beam and beam[0].margin > best:  # more edits are worth extending only if they have gained something
                    best = beam[0].margin
                    for scored in beam:
                        yield scored.text, self.width * (1 + sweep)
