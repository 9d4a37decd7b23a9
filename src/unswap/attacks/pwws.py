"""PWWS (Ren et al. 2019, "Generating Natural Language Adversarial Examples through Probability Weighted Word
Saliency").

It keeps TextAttack's ranking formula, and like that recipe has no swap of named entities.
Departures: a flip met while ranking is a win, and replacements take the letter case of the word that they replace.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from unswap.core.engine import Search
from unswap.search.attack import Attack, Tries
from unswap.search.greedy import draft_swaps, drafts_first, rank_by_hiding, swap_greedily
from unswap.search.state import Scored, SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import KeepStopWords

KEPT = 12  # of each word's synonyms, after drafts have ranked them

Margins = dict[int, dict[str, float]]  # for each position, after each of its synonyms alone


@dataclass(frozen=True, kw_only=True)
class PWWS(Attack):
    """Rank words by saliency times the effect of their best WordNet synonym."""

    tries = Tries.THESAURUS

    name: str = "pwws"
    constraints: tuple[Constraint, ...] = (KeepStopWords(),)

    @drafts_first
    def search(self, state: SearchState) -> Search[None]:
        synonyms = state.context.candidates.synonyms
        proposed = {position: synonyms(state.text.original(position)) for position in state.rules.positions}
        options = yield from state.rules.fitting(proposed)
        saliencies = yield from rank_by_hiding(state, options)
        score = _drafted if state.is_drafting else _scored
        margins = yield from score(state, {position: options[position] for position in saliencies})
        importance = {}
        for position, by_word in margins.items():
            # The logarithm of softmax(saliency) * best score, less a constant. A score is 1 - p(label).
            importance[position] = np.exp(_log_score(saliencies[position])) + _log_score(max(by_word.values()))
            options[position] = sorted(by_word, key=lambda word: -by_word[word])
        order = sorted(importance, key=lambda position: -importance[position])
        yield from swap_greedily(state, order, options)


def _scored(state: SearchState, options: dict[int, list[str]]) -> Search[Margins]:
    found = {}
    for position, words in options.items():
        candidates = yield from state.rules.apply(state.text, [(position, word) for word in words])
        margins = yield from state.attempt(candidates)
        if candidates:
            found[position] = {text.word(position): margin for text, margin in zip(candidates, margins)}
    return found


def _drafted(state: SearchState, options: dict[int, list[str]]) -> Search[Margins]:
    """Only each word's best synonyms are kept for later."""
    clean = Scored(state.attacked.clean_margin, state.text)
    swaps = [(position, word) for position, words in options.items() for word in words]
    gains = yield from draft_swaps(state, clean, [state.text.word_edit(*swap) for swap in swaps])
    found: Margins = defaultdict(dict)
    for index in np.argsort(-gains, kind="stable"):
        position, word = swaps[index]
        if len(found[position]) < KEPT:
            found[position][word] = clean.margin + gains[index]
    return found


def _log_score(margin: float) -> float:
    return -np.logaddexp(0, -margin)
