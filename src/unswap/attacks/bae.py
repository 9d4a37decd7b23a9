"""BAE-R (Garg and Ramakrishnan 2020, "BERT-based Adversarial Examples for Text Classification").

Departures from TextAttack's recipe: word fragments are not candidates; replacements keep the letter case; and the
similarity floor is TextFooler's, since the recipe's own was derived for another measure than it is applied to.
"""

from dataclasses import dataclass, replace
from functools import partial

from unswap.core.engine import Search
from unswap.core.text import Text, match_case
from unswap.search.attack import Attack, Needs, Tries
from unswap.search.greedy import drafts_first, rank_by_deleting, swap_greedily
from unswap.search.proposals import guess
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import WINDOW_SIMILARITY, KeepStopWords, SameClass

_FLOOR = replace(WINDOW_SIMILARITY, against_original=True)


@dataclass(frozen=True, kw_only=True)
class BAE(Attack):
    """Rank words by deleting them, then mask each and try what the language model fills in."""

    needs = Needs.MASKED_LM
    tries = Tries.MASKED_LM

    name: str = "bae"
    constraints: tuple[Constraint, ...] = (KeepStopWords(), SameClass(), _FLOOR)
    candidates: int = 50

    @drafts_first
    def search(self, state: SearchState) -> Search[None]:
        order = yield from rank_by_deleting(state, state.rules.positions)
        yield from swap_greedily(state, order, partial(self._fills, state))

    def _fills(self, state: SearchState, text: Text, position: int) -> Search[list[str]]:
        found = yield from guess(state, text, position, "word", 2 * self.candidates)
        if found is None:
            return []
        words = list(filter(None, map(state.context.masked_lm.word, found.tokens[0].tolist())))
        return [match_case(word, text.original(position)) for word in words[: self.candidates] if not word.isdigit()]
