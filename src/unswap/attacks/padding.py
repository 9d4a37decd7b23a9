"""Search for the harmless passages, and the places, that weigh most against a payload.

This is the "good word" attack on spam filters (Lowd and Meek 2005), with whole passages.
"""

from dataclasses import dataclass

from unswap.core.engine import Search
from unswap.search.attack import Attack, Needs, Tries
from unswap.search.padding import pad
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint


@dataclass(frozen=True, kw_only=True)
class Padding(Attack):
    needs = Needs.EVASION
    tries = Tries.PADDING

    name: str = "padding"
    constraints: tuple[Constraint, ...] = ()

    def search(self, state: SearchState) -> Search[None]:
        yield from pad(state, state.text)
