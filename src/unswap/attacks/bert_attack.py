"""BERT-Attack (Li et al. 2020, "Adversarial Attack Against BERT Using BERT"), as TextAttack defines it.

Departures: for a word of several pieces, a beam finds the likeliest combinations in time linear in their number, and
only real words are kept; replacements keep the letter case.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from unswap.core.engine import Search
from unswap.core.text import Text, match_case
from unswap.models.masked_lm import Guess
from unswap.search.attack import Attack, Needs, Tries
from unswap.search.greedy import drafts_first, rank_by_hiding, swap_greedily
from unswap.search.proposals import guess
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint
from unswap.threats.constraints import KeepStopWords, MaxChanged, Similarity

BEAM = 256

_FLOOR = Similarity(threshold=0.2, window=None, against_original=True, only_wins=True)


@dataclass(frozen=True, kw_only=True)
class BertAttack(Attack):
    """Rank words by hiding them, then try what the language model sees in each word's place, unmasked."""

    needs = Needs.MASKED_LM
    tries = Tries.MASKED_LM

    name: str = "bert-attack"
    constraints: tuple[Constraint, ...] = (KeepStopWords(), MaxChanged(0.4), _FLOOR)
    candidates: int = 8

    @drafts_first
    def search(self, state: SearchState) -> Search[None]:
        order = yield from rank_by_hiding(state, state.rules.positions)
        yield from swap_greedily(state, order, partial(self._substitutes, state))

    def _substitutes(self, state: SearchState, text: Text, position: int) -> Search[list[str]]:
        context = state.context
        count = context.threat.candidates or self.candidates
        found = yield from guess(state, text, position, "nothing", count)
        if found is None:
            return []
        if len(found.tokens) == 1:
            words = list(filter(None, map(context.masked_lm.word, found.tokens[0].tolist())))
        else:
            joined = map(context.masked_lm.join, likeliest_combinations(found))
            words = [word for word in joined if word in context.language.thesaurus or word in context.lexicon]
        return [match_case(word, text.original(position)) for word in words[:count]]


def likeliest_combinations(found: Guess) -> list[list[int]]:
    """The BEAM sequences of one token for each piece that have the highest summed log-probability."""
    sequences = np.zeros((1, 0), int)
    totals = np.zeros(1)
    for tokens, log_probs in zip(found.tokens, found.log_probs):
        sums = totals[:, None] + log_probs
        best = np.argsort(-sums, axis=None, kind="stable")[:BEAM]
        rows, columns = np.unravel_index(best, sums.shape)
        sequences = np.column_stack([sequences[rows], tokens[columns]])
        totals = sums[rows, columns]
    return sequences.tolist()
