"""unswap's own word swaps, from the lexicon, the thesaurus and the masked language model together.

So a model that was trained on one of those is not judged on it alone.
"""

from dataclasses import dataclass

from unswap.attacks.textfooler import TextFooler
from unswap.core.engine import Search
from unswap.search.attack import SYNONYMS, Attack, Needs
from unswap.search.climb import Effort, climb
from unswap.search.proposals import SynonymPool
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint


@dataclass(frozen=True, kw_only=True)
class Synonyms(Attack):
    """It makes one ascent for each of `efforts`."""

    needs = Needs.MASKED_LM
    tries = SYNONYMS

    name: str = "synonyms"
    constraints: tuple[Constraint, ...] = TextFooler.constraints
    efforts: tuple[Effort, ...] = (
        Effort(words=2, rounds=1, patience=2),
        Effort(words=3, rounds=2, patience=2),
        Effort(words=4, rounds=3, patience=2),
    )

    def search(self, state: SearchState) -> Search[None]:
        pool = yield from SynonymPool.of(state)
        yield from climb(state, list(pool.edits), pool.draw, self.efforts)
