"""Multiple-instance training: a flagged text needs one high window, and a harmless text needs every window low."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from unswap.defenses.backstop.evidence import batches
from unswap.defenses.backstop.skeleton import Skeletons
from unswap.defenses.backstop.terms import Finder

LENGTHS = (40, 160, 640)  # of windows, in letters of the skeleton
STEPS = 60
PENALTY = 1.0  # on the squares of the weights
HARMLESS_WEIGHT = 3.0
HOPELESS = 0.02  # the share of flagged texts that are expected to hold no evidence
FIRST_BAR = 4.0


@dataclass(frozen=True)
class Bags:
    """The windows of some texts, in the order of the texts. Training looks at windows that overlap by half."""

    terms: sparse.csr_array  # (windows, terms): 1 where the window has the term
    lengths: np.ndarray  # of each window, as an index into LENGTHS
    firsts: np.ndarray  # each text's first window

    @classmethod
    def of(cls, texts: Sequence[str], finder: Finder, term_count: int) -> Self:
        return cls.joined([cls._of_batch(Skeletons.of(batch), finder, term_count) for batch in batches(texts)])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        earlier = np.cumsum([0] + [len(part.lengths) for part in parts])
        return cls(
            sparse.vstack([part.terms for part in parts], format="csr"),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.firsts + offset for part, offset in zip(parts, earlier)]),
        )

    @classmethod
    def _of_batch(cls, skeletons: Skeletons, finder: Finder, term_count: int) -> Self:
        terms, places = finder(skeletons)
        texts = np.searchsorted(skeletons.starts, places, side="right") - 1
        strides = np.array(LENGTHS) // 2
        sizes = np.diff(skeletons.starts, append=len(skeletons.letters))
        counts = np.maximum((sizes[:, None] - 1) // strides, 1)  # (texts, lengths)
        firsts = (np.cumsum(counts) - counts.ravel()).reshape(counts.shape)
        halves = (places - skeletons.starts[texts])[:, None] // strides
        windows = np.hstack([firsts[texts] + (halves - back).clip(0, counts[texts] - 1) for back in (0, 1)])
        entries = (windows.ravel().astype(np.int32), np.repeat(terms, windows.shape[1]).astype(np.int32))
        has_term = sparse.csr_array((np.ones(windows.size, bool), entries), shape=(counts.sum(), term_count))
        lengths = np.repeat(np.tile(range(len(LENGTHS)), len(sizes)), counts.ravel())
        return cls(has_term.astype(np.float32), lengths, firsts[:, 0])

    def pooled(self, weights: np.ndarray, bars: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each text's soft maximum over its windows, and each window's share in that."""
        leads = self.terms @ weights.astype(np.float32) - bars[self.lengths]
        counts = np.diff(self.firsts, append=len(leads))
        best = np.maximum.reduceat(leads, self.firsts)
        odds = np.exp(leads - np.repeat(best, counts))
        totals = np.add.reduceat(odds, self.firsts)
        return best + np.log(totals), odds / np.repeat(totals, counts)

    def gradient(self, slopes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """For the weights and then the bars, from the loss's slope in each text's soft maximum."""
        of_windows = shares * np.repeat(slopes, np.diff(self.firsts, append=len(shares)))
        of_bars = -np.bincount(self.lengths, of_windows, minlength=len(LENGTHS))
        return np.concatenate([of_windows.astype(np.float32) @ self.terms, of_bars])


def trained(flagged: Bags, harmless: Bags, copies: int) -> tuple[np.ndarray, np.ndarray]:
    """Each term's weight and each length's bar. `flagged` holds so many `copies` of each text."""
    count = flagged.terms.shape[1]
    # The optimiser converges far sooner when common terms and the bars take smaller steps.
    uses = np.concatenate([flagged.terms.sum(0) / copies / 6, np.full(len(LENGTHS), len(flagged.firsts) / copies)])
    scales = 1 / np.sqrt(PENALTY + 0.05 * uses)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bars = np.split(scaled * scales, [count])
        high, high_shares = flagged.pooled(weights, bars)
        low, low_shares = harmless.pooled(weights, bars)
        chances = expit(high)
        caught = HOPELESS + (1 - HOPELESS) * chances
        value = -np.log(caught).sum() / copies + HARMLESS_WEIGHT * np.logaddexp(0, low).sum()
        gradient = flagged.gradient(-(1 - HOPELESS) * chances * (1 - chances) / caught / copies, high_shares)
        gradient += harmless.gradient(HARMLESS_WEIGHT * expit(low), low_shares)
        gradient[:count] += PENALTY * weights
        return value + PENALTY / 2 * weights @ weights, gradient * scales

    start = np.concatenate([np.zeros(count), np.full(len(LENGTHS), FIRST_BAR)]) / scales
    best = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(start), options={"maxiter": STEPS}
    )
    weights, bars = np.split(best.x * scales, [count])
    return weights, bars
