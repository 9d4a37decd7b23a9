"""An attack that reads only the predicted label, so hidden, flat or noisy scores cannot mislead it.

It starts as hard-label attacks do (Maheshwary et al. 2021): change as many words as allowed at random until the label
flips, then undo what is not needed.
"""

from dataclasses import dataclass

from unswap.engine import Search
from unswap.lexicon.typos import slips
from unswap.search.candidates import neighbors, synonyms
from unswap.search.greedy import usable
from unswap.search.shrink import shrinking
from unswap.search.state import Case
from unswap.threats.constraints import Limits


@dataclass(frozen=True, kw_only=True)
class LabelOnly:
    """`draws` is the number of random texts for each word that can be edited."""

    name: str = "label-only"
    limits: Limits = Limits(max_changed=0.4)
    draws: int = 4

    def search(self, case: Case) -> Search[None]:
        yield from shrinking(case, self._draw(case))

    def _draw(self, case: Case) -> Search[None]:
        near = yield from neighbors(case, case.rules.positions, 50, 0.5)
        for position, words in near.items():
            words += synonyms(case.text.original(position)) + slips(case.text.original(position), case.rng)
        options, rng = usable(case.rules, near), case.rng
        size = min(case.rules.cap, len(options))
        draws = (
            tuple((position, rng.choice(options[position])) for position in sorted(rng.sample(list(options), size)))
            for _ in range(self.draws * len(options))
        )
        yield from case.attempt([case.text.with_swaps(swaps) for swaps in dict.fromkeys(draws)])
