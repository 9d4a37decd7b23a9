"""Misspellings and synonyms in one text, in every word, until the budget is spent. It is for the few hardest texts."""

from dataclasses import dataclass, replace

from unswap.core.engine import Search
from unswap.core.text import Edit, Text
from unswap.search.attack import SYNONYMS, Attack, Needs, Tries
from unswap.search.climb import Effort, climb
from unswap.search.proposals import SynonymPool, can_be_misspelt, misspellings
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import MaxChanged

_WIDE = Effort(words=16, rounds=1, patience=6)
_DEEP = Effort(words=2, rounds=4, patience=12, ranks_carefully=True)
_AFRESH = replace(_DEEP, starts_afresh=True)


@dataclass(frozen=True, kw_only=True)
class Mixed(Attack):
    """It makes one ascent for each of `efforts`."""

    needs = Needs.MASKED_LM
    tries = Tries.TYPOS | Tries.DISGUISES | SYNONYMS

    name: str = "mixed"
    constraints: tuple[Constraint, ...] = (MaxChanged(0.4),)
    efforts: tuple[Effort, ...] = (_DEEP, _WIDE, _DEEP, _AFRESH, _DEEP, _WIDE, _DEEP)

    def search(self, state: SearchState) -> Search[None]:
        return self.search_from(state, state.text)

    def search_from(self, state: SearchState, start: Text) -> Search[None]:
        pool = yield from SynonymPool.of(state)
        positions = [at for at in state.rules.positions if at in pool.edits or can_be_misspelt(state, at)]

        def propose(position: int, rounds: int) -> list[Edit]:
            return pool.draw(position, rounds) + misspellings(state, position, rounds)

        yield from climb(state, positions, propose, self.efforts, start)
