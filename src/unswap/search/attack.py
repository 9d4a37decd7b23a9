"""What an attack provides, and how one is run."""

from contextlib import suppress
from enum import Flag, auto
from typing import Protocol

from unswap.core.engine import Search
from unswap.search.referee import SearchOver
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint


class Needs(Flag):
    NOTHING = 0
    MASKED_LM = auto()
    BARE_WINS = auto()  # so it can run only against a defended model


class Attack(Protocol):
    """Write it as a frozen dataclass that lists this as its base. It holds settings only, so searches can share it."""

    needs: Needs = Needs.NOTHING

    @property
    def name(self) -> str: ...

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        """The recipe's own, which are all that the `stock` threat has."""

    def search(self, state: SearchState) -> Search[None]:
        """Propose candidates with `state.attempt`, which ends the search at a confirmed win."""


def run_attack(attack: Attack, state: SearchState) -> Search[None]:
    """Afterwards `state` has the win, if there is one, and what the search cost."""
    with suppress(SearchOver):
        yield from attack.search(state)
    if not state.win:
        with suppress(SearchOver):
            yield from state.recheck_near_misses()
