"""PWWS (Ren et al. 2019, "Generating Natural Language Adversarial Examples through Probability Weighted Word
Saliency").

It keeps TextAttack's ranking formula, and like that recipe has no swap of named entities.
Departures: a flip met while ranking is a win, and replacements take the letter case of the word that they replace.
"""

from dataclasses import dataclass

import numpy as np

from unswap.engine import Search
from unswap.search.candidates import synonyms
from unswap.search.greedy import climb, rank, usable
from unswap.search.state import Case
from unswap.threats.constraints import Limits


@dataclass(frozen=True, kw_only=True)
class PWWS:
    """Rank words by saliency times the effect of their best WordNet synonym."""

    name: str = "pwws"
    limits: Limits = Limits()

    def search(self, case: Case) -> Search[None]:
        options = usable(
            case.rules, {position: synonyms(case.text.original(position)) for position in case.rules.positions}
        )
        importance = {}
        for position, saliency in (yield from rank(case, options, case.arena.classifier.unknown)).items():
            candidates = yield from case.rules.apply(case.text, [(position, word) for word in options[position]])
            scores = yield from case.attempt(candidates)
            if candidates:
                # The logarithm of softmax(saliency) * best score, less a constant. A score is 1 - p(label).
                importance[position] = np.exp(_log_score(saliency)) + _log_score(scores.max())
                options[position] = [
                    candidates[index].changed[position] for index in np.argsort(-scores, kind="stable")
                ]
        yield from climb(case, sorted(importance, key=lambda position: -importance[position]), options)


def _log_score(margin: float) -> float:
    return -np.logaddexp(0, -margin)
