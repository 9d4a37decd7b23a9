"""TextFooler (Jin et al. 2020, "Is BERT Really Robust?"), as TextAttack's recipe defines it.

Departures: all-MiniLM-L6-v2 is the sentence encoder; parts of speech come from a word list, not a tagger; and as
candidates are scored most similar first, the first win is the one that the recipe would pick, so the rest are skipped.
"""

from dataclasses import dataclass

from unswap.core.engine import Search
from unswap.search.attack import Attack, Tries
from unswap.search.greedy import drafts_first, rank_by_deleting, swap_greedily
from unswap.search.proposals import lexicon_neighbors
from unswap.search.rules import Rules
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import WINDOW_SIMILARITY, KeepStopWords, SameClass


@dataclass(frozen=True, kw_only=True)
class TextFooler(Attack):
    """Rank words by deleting them, then swap each for a neighbour in the lexicon."""

    tries = Tries.LEXICON

    name: str = "textfooler"
    constraints: tuple[Constraint, ...] = (KeepStopWords("textfooler"), SameClass(), WINDOW_SIMILARITY)
    candidates: int = 50
    min_cosine: float = 0.5

    @drafts_first
    def search(self, state: SearchState) -> Search[None]:
        options = yield from self.options(state, state.rules)
        order = yield from rank_by_deleting(state, options)
        yield from swap_greedily(state, order, options)

    def options(self, state: SearchState, rules: Rules) -> Search[dict[int, list[str]]]:
        near = yield from lexicon_neighbors(state, rules.positions, self.candidates, self.min_cosine)
        return (yield from rules.fitting(near))
