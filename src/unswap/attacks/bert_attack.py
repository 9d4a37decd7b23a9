"""BERT-Attack (Li et al. 2020, "Adversarial Attack Against BERT Using BERT"), as TextAttack defines it.

Departures: for a word of several pieces, a beam finds the likeliest combinations in time linear in their number, and
only real words are kept; replacements keep the letter case.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from unswap.engine import Search
from unswap.lexicon.wordnet import wordnet
from unswap.models.masked_lm import Guess
from unswap.search.greedy import climb, rank
from unswap.search.masked import guess
from unswap.search.state import Case
from unswap.text import Text, match_case
from unswap.threats.constraints import Limits
from unswap.threats.threat import Similarity

BEAM = 256


@dataclass(frozen=True, kw_only=True)
class BertAttack:
    """Rank words by hiding them, then try what the language model sees in each word's place, unmasked."""

    name: str = "bert-attack"
    limits: Limits = Limits(
        max_changed=0.4, final_similarity=Similarity(threshold=0.2, window=None, against_original=True)
    )
    candidates: int = 8

    def search(self, case: Case) -> Search[None]:
        order = yield from rank(case, case.rules.positions, case.arena.classifier.unknown)
        yield from climb(case, order, partial(self._substitutes, case))

    def _substitutes(self, case: Case, text: Text, position: int) -> Search[list[str]]:
        model, count = case.arena.masked_lm, case.arena.threat.candidates or self.candidates
        found = yield from guess(case, text, position, "nothing", count)
        if found is None:
            return []
        if len(found.tokens) == 1:
            words = list(filter(None, map(model.word, found.tokens[0].tolist())))
        else:
            joined = map(model.join, likeliest_combinations(found))
            words = [word for word in joined if word in wordnet() or word in case.arena.lexicon]
        return [match_case(word, text.original(position)) for word in words[:count]]


def likeliest_combinations(found: Guess) -> list[list[int]]:
    """The BEAM sequences of one token for each piece that have the highest summed log-probability."""
    sequences, totals = np.zeros((1, 0), int), np.zeros(1)
    for tokens, log_probs in zip(found.tokens, found.log_probs):
        sums = totals[:, None] + log_probs
        rows, columns = np.unravel_index(np.argsort(-sums, axis=None, kind="stable")[:BEAM], sums.shape)
        sequences, totals = np.column_stack([sequences[rows], tokens[columns]]), sums[rows, columns]
    return sequences.tolist()
