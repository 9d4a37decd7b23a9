"""The exchange search with slips of the keys, and with edits of every kind. Both are for texts that survive others."""

from dataclasses import dataclass
from functools import partial

from unswap.core.engine import Search
from unswap.core.text import Edit
from unswap.search.attack import SYNONYMS, Attack, Needs, Tries
from unswap.search.exchange import exchange
from unswap.search.proposals import SynonymPool, can_be_misspelt, misspellings, slips
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import MaxChanged


@dataclass(frozen=True, kw_only=True)
class Slips(Attack):
    """A turn tries `draws` edits of one word. It gives up after `patience` turns without a gain."""

    tries = Tries.TYPOS

    name: str = "slips"
    constraints: tuple[Constraint, ...] = (MaxChanged(0.4),)
    draws: int = 18
    patience: int = 24

    def search(self, state: SearchState) -> Search[None]:
        positions = [position for position in state.rules.positions if can_be_misspelt(state, position)]
        yield from exchange(state, positions, partial(slips, state, count=self.draws), self.patience)


@dataclass(frozen=True, kw_only=True)
class Exchange(Slips):
    """A turn tries `draws` of each kind: slips, disguises and synonyms."""

    needs = Needs.MASKED_LM
    tries = Tries.TYPOS | Tries.DISGUISES | SYNONYMS

    name: str = "exchange"
    draws: int = 8

    def search(self, state: SearchState) -> Search[None]:
        pool = yield from SynonymPool.of(state)
        positions = [at for at in state.rules.positions if at in pool.edits or can_be_misspelt(state, at)]

        def propose(position: int) -> list[Edit]:
            disguises = misspellings(state, position, rounds=1)
            state.rng.shuffle(disguises)
            synonyms = pool.draw(position, rounds=1)
            return slips(state, position, self.draws) + disguises[: self.draws] + synonyms[: self.draws]

        yield from exchange(state, positions, propose, self.patience)
