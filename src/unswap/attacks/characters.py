"""A character search after Charmer (Rocamora et al. 2024, "Revisiting Character-level Adversarial Attacks").

It tries any character at any place of the words that matter most, takes the best, and ranks the words again.
Departures: a word has one misspelling at a time; they are sampled; and disguises and missing spaces are among them.
"""

from dataclasses import dataclass
from functools import partial

from unswap.core.engine import Search
from unswap.search.attack import Attack, Tries
from unswap.search.climb import Effort, climb
from unswap.search.proposals import can_be_misspelt, misspellings
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import MaxChanged


@dataclass(frozen=True, kw_only=True)
class Characters(Attack):
    """It makes one ascent for each of `efforts`."""

    tries = Tries.TYPOS | Tries.DISGUISES

    name: str = "characters"
    constraints: tuple[Constraint, ...] = (MaxChanged(0.4),)
    efforts: tuple[Effort, ...] = (
        Effort(words=2, rounds=1, patience=1, neighbours=0),
        Effort(words=4, rounds=1, patience=1),
        Effort(words=16, rounds=1, patience=2),
    )

    def search(self, state: SearchState) -> Search[None]:
        positions = [position for position in state.rules.positions if can_be_misspelt(state, position)]
        yield from climb(state, positions, partial(misspellings, state), self.efforts)
