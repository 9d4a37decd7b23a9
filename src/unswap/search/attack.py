"""What an attack provides, and how one is run."""

from contextlib import suppress
from enum import Flag, auto
from typing import TYPE_CHECKING, Protocol

from unswap.core.engine import Search
from unswap.search.referee import SearchOver
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint


class Needs(Flag):
    NOTHING = 0
    MASKED_LM = auto()
    BARE_WINS = auto()  # so it can run only against a defended model
    EVASION = auto()  # the threat of that name
    MISSED_TEXTS = auto()  # it also gets those that the model has wrong, to show what another cut-off would catch


class Tries(Flag):
    """Kinds of candidate, so that a result can say which were left out."""

    UNKNOWN = 0
    TYPOS = auto()
    DISGUISES = auto()
    LEXICON = auto()
    THESAURUS = auto()
    MASKED_LM = auto()
    PADDING = auto()
    WHOLE_TEXT = auto()


SYNONYMS = Tries.LEXICON | Tries.THESAURUS | Tries.MASKED_LM


class Attack(Protocol):
    """Write it as a frozen dataclass that lists this as its base. It holds settings only, so searches can share it.

    It has a `name`, and `constraints`: the recipe's own, which are all that the `stock` threat has.

    Example:
        @dataclass(frozen=True)
        class Stutter(unswap.Attack):
            name: str = "stutter"
            constraints: tuple = ()

            def search(self, state):
                text = state.text
                for position in state.rules.positions:
                    word = text.words[position]
                    yield from state.attempt([text.swap(position, word + word[-1])])
    """

    needs: Needs = Needs.NOTHING
    tries: Tries = Tries.UNKNOWN

    if TYPE_CHECKING:  # as real properties, they would keep a dataclass from setting its fields

        @property
        def name(self) -> str: ...

        @property
        def constraints(self) -> tuple[Constraint, ...]: ...

    def search(self, state: SearchState) -> Search[None]:
        """Propose candidates with `state.attempt`, which ends the search at a confirmed win."""


def run_attack(attack: Attack, state: SearchState) -> Search[None]:
    """Afterwards `state` has the win, if there is one, and what the search cost."""
    with suppress(SearchOver):
        yield from attack.search(state)
    if not state.win:
        with suppress(SearchOver):
            yield from state.recheck_near_misses()
