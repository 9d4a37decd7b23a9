"""Pad a text as well as can be, then misspell and reword it word by word. It is for the few hardest texts."""

from dataclasses import dataclass

from unswap.attacks.mixed import Mixed
from unswap.core.engine import Search
from unswap.search.attack import Needs, Tries
from unswap.search.padding import pad
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint


@dataclass(frozen=True, kw_only=True)
class Combined(Mixed):
    needs = Mixed.needs | Needs.EVASION
    tries = Mixed.tries | Tries.PADDING

    name: str = "combined"
    constraints: tuple[Constraint, ...] = ()

    def search(self, state: SearchState) -> Search[None]:
        padded = yield from pad(state, state.text)
        yield from self.search_from(state, padded.text)
