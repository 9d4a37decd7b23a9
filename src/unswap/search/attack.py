"""What an attack provides."""

from typing import Protocol

from unswap.engine import Search
from unswap.search.state import Case
from unswap.threats.constraints import Limits


class Attack(Protocol):
    """It holds settings only, so that many searches can share it."""

    @property
    def name(self) -> str: ...

    @property
    def limits(self) -> Limits:
        """The recipe's own limits, which are all that the `stock` threat has."""

    def search(self, case: Case) -> Search[None]:
        """Propose candidates with `case.attempt`, which ends the search at a confirmed win."""
