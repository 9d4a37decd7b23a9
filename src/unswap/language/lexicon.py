"""A lexicon says which words may stand in for which."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from unswap.core.text import plain
from unswap.files import replacing

NEIGHBORS = 50
FORMAT = 1
_WORDS_AT_ONCE = 128  # in one matrix product
_UNKNOWN = -1  # stands for the row of a word that has none
_BLAS = ThreadpoolController().select(internal_api="openblas")

Neighbors = list[tuple[str, float]]


class Lexicon(Protocol):
    name: str  # with a digest of its content, since a lexicon is part of the threat

    def __contains__(self, word: str) -> bool: ...

    def neighbors(self, words: Sequence[str]) -> list[Neighbors]:
        """For each word, its nearest NEIGHBORS words and their cosines, nearest first. An unknown word has none."""

    def cosines(self, word: str, others: Sequence[str]) -> np.ndarray:
        """NaN where either word is unknown."""


class WordVectors:
    def __init__(self, name: str, words: Sequence[str], vectors: np.ndarray) -> None:
        self.name = name
        self.words = list(words)
        self.rows = {word: row for row, word in enumerate(self.words)}
        self.vectors = vectors.astype(np.float32)
        self.vectors /= _lengths(self.vectors)  # in place, as a lexicon takes tens of megabytes

    def __contains__(self, word: str) -> bool:
        return plain(word) in self.rows

    def neighbors(self, words: Sequence[str], among: "WordVectors | None" = None) -> list[Neighbors]:
        """`among` limits the search to its words."""
        pool = among or self
        known = sorted({plain(word) for word in words if word in self}, key=self.rows.__getitem__)
        found = {}
        for start in range(0, len(known), _WORDS_AT_ONCE):
            batch = known[start : start + _WORDS_AT_ONCE]
            vectors = self.vectors[[self.rows[word] for word in batch]]
            # OpenBLAS's threads spin for a while after a product, on the cores that the model needs next.
            with _BLAS.limit(limits=1):
                products = vectors @ pool.vectors.T
            for word, vector, cosines in zip(batch, vectors, products):
                found[word] = pool._nearest(word, vector, cosines)
        return [found.get(plain(word), []) for word in words]

    def cosines(self, word: str, others: Sequence[str]) -> np.ndarray:
        row = self.rows.get(plain(word), _UNKNOWN)
        other_rows = np.array([self.rows.get(plain(other), _UNKNOWN) for other in others], int)
        cosines = (self.vectors[other_rows] * self.vectors[row]).sum(1)
        return np.where((other_rows == _UNKNOWN) | (row == _UNKNOWN), np.nan, cosines)

    def _nearest(self, word: str, vector: np.ndarray, cosines: np.ndarray) -> Neighbors:
        """`cosines` are those of the word's `vector` with every word here."""
        if word in self.rows:
            cosines[self.rows[word]] = -np.inf
        count = max(min(NEIGHBORS, len(self.words) - 1), 0)
        rows = np.sort(np.argpartition(cosines, -count)[len(cosines) - count :])
        # Again for this word alone: a batched product rounds differently with other batch mates.
        exact = (self.vectors[rows] * vector).sum(1)
        order = np.argsort(-exact, kind="stable")
        return [(self.words[row], cosine) for row, cosine in zip(rows[order].tolist(), exact[order].tolist())]

    @cached_property
    def cosine_moments(self) -> tuple[float, float]:
        """The mean and deviation of all entries of the cosine matrix, which is never formed."""
        count = len(self.vectors)
        mean = float(np.square(self.vectors.sum(0, dtype=np.float64)).sum()) / count**2
        square = float(np.square(self.vectors.T @ self.vectors, dtype=np.float64).sum()) / count**2
        return mean, max(square - mean**2, 0) ** 0.5

    def save(self, path: Path) -> None:
        # Steps of an eighth of a coordinate's deviation move a cosine by about 0.003, and compress to 5 bits.
        width = self.vectors.shape[1]
        levels = (self.vectors * 8 * width**0.5).round().clip(-127, 127).astype(np.int8)
        words = np.frombuffer("\n".join(self.words).encode(), np.uint8)
        with replacing(path) as scratch, scratch.open("wb") as stream:
            np.savez_compressed(stream, format=FORMAT, words=words, vectors=levels)


class WordTable:
    """Replacements listed by hand. A listed pair has cosine 1, and any other is unknown."""

    def __init__(self, name: str, table: dict[str, list[str]]) -> None:
        self.name = name
        self.table: dict[str, list[str]] = {}
        for word, replacements in table.items():
            self.table.setdefault(plain(word), []).extend(replacements)

    def __contains__(self, word: str) -> bool:
        return plain(word) in self.table

    def neighbors(self, words: Sequence[str]) -> list[Neighbors]:
        return [[(other, 1.0) for other in self.table.get(plain(word), [])[:NEIGHBORS]] for word in words]

    def cosines(self, word: str, others: Sequence[str]) -> np.ndarray:
        listed = set(map(plain, self.table.get(plain(word), [])))
        return np.array([1.0 if plain(other) in listed else np.nan for other in others])


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / _lengths(vectors)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    """As a column, and never zero."""
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-12)[:, None]
