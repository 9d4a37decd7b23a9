"""TextBugger (Li et al. 2019, "Generating Adversarial Text Against Real-world Applications"), black-box.

Departures from TextAttack's recipe: an invisible character is among the edits; a split word counts as one changed
word and renumbers nothing; the similarity floor is calibrated for all-MiniLM-L6-v2.
Unlike TextDefender's variant, it keeps its character edits under every threat.
"""

from dataclasses import dataclass

from unswap.core.engine import Search
from unswap.language.typos import bugs, homoglyphs, invisible
from unswap.search.attack import Attack, Tries
from unswap.search.greedy import drafts_first, rank_by_deleting, swap_greedily
from unswap.search.proposals import lexicon_neighbors
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import KeepStopWords, Similarity

_FLOOR = Similarity(threshold=0.73, window=None, against_original=True)


@dataclass(frozen=True, kw_only=True)
class TextBugger(Attack):
    """Rank words by deleting them, then try typos, look-alike letters and near neighbours."""

    tries = Tries.TYPOS | Tries.LEXICON

    name: str = "textbugger"
    constraints: tuple[Constraint, ...] = (KeepStopWords(), _FLOOR)
    candidates: int = 5

    @drafts_first
    def search(self, state: SearchState) -> Search[None]:
        count = state.context.threat.candidates or self.candidates
        near = yield from lexicon_neighbors(state, state.rules.positions, count, min_cosine=-1)
        proposed = {}
        for position, words in near.items():
            word = state.text.original(position)
            proposed[position] = bugs(word, state.rng) + invisible(word, state.rng) + homoglyphs(word) + words
        options = yield from state.rules.fitting(proposed)
        order = yield from rank_by_deleting(state, options)
        yield from swap_greedily(state, order, options)
