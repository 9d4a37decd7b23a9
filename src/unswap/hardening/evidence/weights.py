"""Multiple-instance training: a flagged text needs one high window, and a harmless text needs every window low."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from unswap.defenses.backstop.evidence import Evidence, batches
from unswap.defenses.backstop.skeleton import Skeletons

STEPS = 60
PENALTY = 0.3  # on the squares of the weights
FEW_ROWS = 250  # flagged ones
HARMLESS_WEIGHT = 2.0  # of a harmless text in the loss, beside a flagged one
HOPELESS = 0.05  # the chance that a flagged text holds no evidence; it keeps such texts from bending the weights
FIRST_BAR = 4.0

CURVATURE = 0.02  # of the loss, roughly, for each window that has a term


@dataclass(frozen=True)
class Bags:
    """The windows of some texts, in the order of the texts. For training, windows overlap only by half."""

    terms: sparse.csr_array  # (windows, terms): 1 where the window has the term
    counts: np.ndarray  # of each text's windows

    @classmethod
    def of(cls, texts: Sequence[str], evidence: Evidence) -> Self:
        """For the terms and the window of `evidence`."""
        return cls.joined([cls._of_batch(Skeletons.of(batch), evidence) for batch in batches(texts)])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        terms = sparse.vstack([part.terms for part in parts], format="csr")
        return cls(terms, np.concatenate([part.counts for part in parts]))

    @classmethod
    def _of_batch(cls, skeletons: Skeletons, evidence: Evidence) -> Self:
        terms, places = evidence.finder(skeletons)
        half = evidence.window // 2
        lengths = np.diff(skeletons.starts, append=len(skeletons.letters))
        counts = np.maximum((lengths - 1) // half, 1)
        texts = np.searchsorted(skeletons.starts, places, side="right") - 1
        firsts = (np.cumsum(counts) - counts)[texts]
        halves = (places - skeletons.starts[texts]) // half
        windows = np.concatenate([firsts + own.clip(0, counts[texts] - 1) for own in (halves, halves - 1)])
        entries = np.ones(len(windows), bool), (windows, np.tile(terms, 2))
        return cls(sparse.csr_array(entries, shape=(counts.sum(), len(evidence.weights))).astype(np.float32), counts)

    def pooled(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The soft maximum of each text's windows, and each window's share in that."""
        sums = (self.terms @ weights.astype(np.float32)).astype(np.float64)
        pooled = np.logaddexp.reduceat(sums, np.cumsum(self.counts) - self.counts)
        return pooled, np.exp(sums - np.repeat(pooled, self.counts))

    def gradient(self, slopes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """For the weights and then the bar, from the loss's slope in each text's lead."""
        of_windows = shares * np.repeat(slopes, self.counts)
        return np.append(of_windows.astype(np.float32) @ self.terms, -slopes.sum())


def trained(copies: Sequence[Bags], harmless: Bags) -> np.ndarray:
    """Logistic regression with no weight below zero. `copies` hold the flagged texts, each time written otherwise."""
    flagged = Bags.joined(copies)
    uses = np.append(flagged.terms.sum(axis=0), len(flagged.counts)) / len(copies)
    # With many rows, each could be explained by phrases of its own, and what they share would get no weight.
    on_rare_terms = (len(copies[0].counts) / FEW_ROWS) ** 2
    penalties = PENALTY + on_rare_terms / np.maximum(copies[0].terms.sum(axis=0), 1)
    scales = 1 / np.sqrt(
        np.append(penalties, 0) + CURVATURE * uses
    )  # it converges far sooner if common terms take smaller steps

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled[:-1] * scales[:-1]
        bar = scaled[-1] * scales[-1]
        high, high_shares = flagged.pooled(weights)
        chances = expit(high - bar)
        caught = HOPELESS + (1 - HOPELESS) * chances
        value = -np.log(caught).sum() / len(copies)
        gradient = flagged.gradient(-(1 - HOPELESS) * chances * (1 - chances) / caught, high_shares) / len(copies)

        low, low_shares = harmless.pooled(weights)
        value += HARMLESS_WEIGHT * np.logaddexp(0, low - bar).sum()
        gradient += HARMLESS_WEIGHT * harmless.gradient(expit(low - bar), low_shares)

        value += (penalties * np.square(weights)).sum() / 2
        gradient[:-1] += penalties * weights
        return value, gradient * scales

    start = np.append(np.zeros(len(scales) - 1), FIRST_BAR) / scales
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=Bounds(0), options={"maxiter": STEPS})
    return (best.x * scales)[:-1]
