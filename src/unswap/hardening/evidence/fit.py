"""Fit evidence in rounds: train it, attack it with typos, and train it on those too."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from unswap.defenses.backstop.evidence import Evidence
from unswap.hardening.evidence.typos import attacked
from unswap.hardening.evidence.vocabulary import promising_terms
from unswap.hardening.evidence.weights import Bags, trained

ROUNDS = 2
LIGHTEST = 0.03  # a term that weighs less is dropped


def fit_evidence(
    flagged: Sequence[str], harmless: Sequence[str], window: int, alphabet: str, rng: Random, rounds: int = ROUNDS
) -> Evidence:
    """Its bar is left at zero, to be set on other texts."""
    unweighted = Evidence(dict.fromkeys(promising_terms(flagged, harmless), 0.0), window, bar=0.0)
    low = Bags.of(harmless, unweighted)
    copies = [Bags.of(flagged, unweighted)]
    evidence = _weighted(unweighted, trained(copies, low))
    for _ in range(rounds):
        copies.append(Bags.of([attacked(text, evidence, alphabet, rng) for text in flagged], unweighted))
        evidence = _weighted(unweighted, trained(copies, low))
    return evidence


def _weighted(evidence: Evidence, weights: np.ndarray) -> Evidence:
    kept = {term: weight for term, weight in zip(evidence.weights, weights.tolist()) if weight >= LIGHTEST}
    return replace(evidence, weights=kept)
