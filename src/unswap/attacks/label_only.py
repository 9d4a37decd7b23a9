"""An attack that reads only the predicted label, so hidden, flat or noisy scores cannot mislead it.

It starts as hard-label attacks do (Maheshwary et al. 2021): change as many words as allowed at random until the label
flips, then undo what is not needed.
"""

from dataclasses import dataclass

from unswap.core.engine import Search
from unswap.language.misspellings import Misspeller
from unswap.search.attack import Attack, Tries
from unswap.search.proposals import lexicon_neighbors
from unswap.search.shrink import shrinking
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import KeepStopWords, MaxChanged


@dataclass(frozen=True, kw_only=True)
class LabelOnly(Attack):
    """`draws` is the number of random texts for each word that can be edited."""

    tries = Tries.TYPOS | Tries.DISGUISES | Tries.LEXICON | Tries.THESAURUS

    name: str = "label-only"
    constraints: tuple[Constraint, ...] = (KeepStopWords(), MaxChanged(0.4))
    draws: int = 4

    def search(self, state: SearchState) -> Search[None]:
        yield from shrinking(state, self._draw(state))

    def _draw(self, state: SearchState) -> Search[None]:
        candidates = state.context.candidates
        alphabet = state.context.language.alphabet
        near = yield from lexicon_neighbors(state, state.rules.positions)
        proposed = {}
        for position, words in near.items():
            word = state.text.original(position)
            proposed[position] = words + candidates.synonyms(word) + Misspeller(word, alphabet, state.rng).draw(2)
        options = yield from state.rules.fitting(proposed)
        size = min(state.rules.most_edits, len(options))
        draws = []
        for _ in range(self.draws * len(options)):
            positions = sorted(state.rng.sample(list(options), size))
            draws.append(tuple((position, state.rng.choice(options[position])) for position in positions))
        yield from state.attempt([state.text.with_swaps(swaps) for swaps in dict.fromkeys(draws)])
