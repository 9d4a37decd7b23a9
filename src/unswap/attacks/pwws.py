"""PWWS (Ren et al. 2019, "Generating Natural Language Adversarial Examples through Probability Weighted Word
Saliency").

It keeps TextAttack's ranking formula, and like that recipe has no swap of named entities.
Departures: a flip met while ranking is a win, and replacements take the letter case of the word that they replace.
"""

from dataclasses import dataclass

import numpy as np

from unswap.core.engine import Search
from unswap.search.attack import Attack
from unswap.search.greedy import rank_by_hiding, swap_greedily
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import KeepStopWords


@dataclass(frozen=True, kw_only=True)
class PWWS(Attack):
    """Rank words by saliency times the effect of their best WordNet synonym."""

    name: str = "pwws"
    constraints: tuple[Constraint, ...] = (KeepStopWords(),)

    def search(self, state: SearchState) -> Search[None]:
        synonyms = state.context.candidates.synonyms
        options = state.rules.usable({at: synonyms(state.text.original(at)) for at in state.rules.positions})
        saliencies = yield from rank_by_hiding(state, options)
        importance = {}
        for position, saliency in saliencies.items():
            candidates = yield from state.rules.apply(state.text, [(position, word) for word in options[position]])
            margins = yield from state.attempt(candidates)
            if candidates:
                # The logarithm of softmax(saliency) * best score, less a constant. A score is 1 - p(label).
                importance[position] = np.exp(_log_score(saliency)) + _log_score(margins.max())
                best_first = np.argsort(-margins, kind="stable")
                options[position] = [candidates[index].word(position) for index in best_first]
        order = sorted(importance, key=lambda position: -importance[position])
        yield from swap_greedily(state, order, options)


def _log_score(margin: float) -> float:
    return -np.logaddexp(0, -margin)
