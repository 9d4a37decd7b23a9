"""Fit evidence in rounds: train it, attack it with typos, and train it on those too."""

from collections.abc import Sequence
from random import Random

import numpy as np

from unswap.defenses.backstop.evidence import Evidence
from unswap.defenses.backstop.terms import Finder, Term
from unswap.hardening.evidence import weights as W
from unswap.hardening.evidence.typos import attacked
from unswap.hardening.evidence.vocabulary import promising_terms
from unswap.hardening.evidence.weights import Bags, trained

ROUNDS = 1
LIGHTEST = 0.03  # a term that weighs less is dropped
READ = 1200  # characters of a flagged text


def fit_evidence(flagged: Sequence[str], harmless: Sequence[str], alphabet: str, rng: Random) -> Evidence:
    flagged = [text[:READ] for text in flagged]
    terms = promising_terms(flagged, harmless)
    finder = Finder(terms)
    low = Bags.of(harmless, finder, len(terms))
    high = [Bags.of(texts, finder, len(terms)) for texts in (flagged, attacked(flagged, None, alphabet, rng))]
    evidence = _evidence(terms, *trained(Bags.joined(high), low, len(high)))
    for _ in range(ROUNDS):
        high = high[1:] + [Bags.of(attacked(flagged, evidence, alphabet, rng), finder, len(terms)) for _ in range(2)]
        evidence = _evidence(terms, *trained(Bags.joined(high), low, len(high)))
    return evidence


def _evidence(terms: Sequence[Term], weights: np.ndarray, bars: np.ndarray) -> Evidence:
    kept = {term: weight for term, weight in zip(terms, weights.tolist()) if weight >= LIGHTEST}
    return Evidence(kept, dict(zip(W.LENGTHS, bars.tolist())))
