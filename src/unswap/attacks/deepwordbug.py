"""DeepWordBug (Gao et al. 2018, "Black-box Generation of Adversarial Text Sequences"), as TextAttack defines it.

Departure: the random edits are seeded by the example, so they do not depend on the examples before it.
"""

from dataclasses import dataclass

from unswap.engine import Search
from unswap.lexicon.typos import slips
from unswap.search.greedy import climb, rank, usable
from unswap.search.state import Case
from unswap.threats.constraints import Limits


@dataclass(frozen=True, kw_only=True)
class DeepWordBug:
    """Rank words by hiding them, then try four random character edits in each."""

    name: str = "deepwordbug"
    limits: Limits = Limits(max_distance=30)

    def search(self, case: Case) -> Search[None]:
        options = usable(case.rules, {at: slips(case.text.original(at), case.rng) for at in case.rules.positions})
        yield from climb(case, (yield from rank(case, options, case.arena.classifier.unknown)), options)
