"""DeepWordBug (Gao et al. 2018, "Black-box Generation of Adversarial Text Sequences"), as TextAttack defines it.

Departure: the random edits are seeded by the example, so they do not depend on the examples before it.
"""

from dataclasses import dataclass

from unswap.core.engine import Search
from unswap.search.attack import Attack, Tries
from unswap.search.greedy import drafts_first, rank_by_hiding, swap_greedily
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import KeepStopWords, MaxDistance


@dataclass(frozen=True, kw_only=True)
class DeepWordBug(Attack):
    """Rank words by hiding them, then try four random character edits in each."""

    tries = Tries.TYPOS

    name: str = "deepwordbug"
    constraints: tuple[Constraint, ...] = (KeepStopWords(), MaxDistance(30))

    @drafts_first
    def search(self, state: SearchState) -> Search[None]:
        candidates = state.context.candidates
        typos = {at: candidates.slips(state.text.original(at), state.rng) for at in state.rules.positions}
        options = state.rules.usable(typos)
        order = yield from rank_by_hiding(state, options)
        yield from swap_greedily(state, order, options)
