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
_BLAS = ThreadpoolController().select(internal_api="openblas")

Neighbors = list[tuple[str, float]]


class Lexicon(Protocol):
    name: str  # with a digest of its content, since a lexicon is part of the threat

    def __contains__(self, word: str) -> bool: ...

    def neighbors(self, words: Sequence[str]) -> list[Neighbors]:
        """For each word, its nearest NEIGHBORS words and their cosines, nearest first. None for an unknown word."""

    def cosines(self, word: str, others: Sequence[str]) -> np.ndarray:
        """NaN where either word is unknown."""


class WordVectors:
    def __init__(self, name: str, words: Sequence[str], vectors: np.ndarray) -> None:
        self.name, self.words = name, list(words)
        self.rows = {word: row for row, word in enumerate(self.words)}
        self.vectors = unit_rows(vectors.astype(np.float32))

    def __contains__(self, word: str) -> bool:
        return plain(word) in self.rows

    def neighbors(self, words: Sequence[str], among: "WordVectors | None" = None) -> list[Neighbors]:
        """`among` limits the search to its words."""
        rows, pool = sorted({self.rows[plain(word)] for word in words if word in self}), among or self
        count, found = max(min(NEIGHBORS, len(pool.words) - 1), 0), {}
        for start in range(0, len(rows), 128):
            # OpenBLAS's threads spin for a while after a product, on the cores that the model needs next.
            with _BLAS.limit(limits=1):
                products = self.vectors[rows[start : start + 128]] @ pool.vectors.T
            for row, cosines in zip(rows[start:], products):
                if self.words[row] in pool.rows:
                    cosines[pool.rows[self.words[row]]] = -np.inf
                nearest = np.sort(np.argpartition(cosines, -count)[len(cosines) - count :])
                # Again for this word alone: a batched product rounds differently with other batch mates.
                exact = (pool.vectors[nearest] * self.vectors[row]).sum(1)
                found[row] = [(pool.words[nearest[i]], float(exact[i])) for i in np.argsort(-exact, kind="stable")]
        return [found.get(self.rows.get(plain(word), -1), []) for word in words]

    def cosines(self, word: str, others: Sequence[str]) -> np.ndarray:
        row, rows = self.rows.get(plain(word), -1), np.array([self.rows.get(plain(o), -1) for o in others], int)
        return np.where((rows < 0) | (row < 0), np.nan, (self.vectors[rows] * self.vectors[row]).sum(1))

    @cached_property
    def cosine_moments(self) -> tuple[float, float]:
        """The mean and deviation of all entries of the cosine matrix, which is never formed."""
        count = len(self.vectors)
        mean = float(np.square(self.vectors.sum(0, dtype=np.float64)).sum()) / count**2
        square = float(np.square(self.vectors.T @ self.vectors, dtype=np.float64).sum()) / count**2
        return mean, max(square - mean**2, 0) ** 0.5

    def save(self, path: Path) -> None:
        # Steps of an eighth of a coordinate's deviation move a cosine by about 0.003, and compress to 5 bits.
        levels = (self.vectors * 8 * self.vectors.shape[1] ** 0.5).round().clip(-127, 127).astype(np.int8)
        words = np.frombuffer("\n".join(self.words).encode(), np.uint8)
        with replacing(path) as scratch, scratch.open("wb") as stream:
            np.savez_compressed(stream, format=FORMAT, words=words, vectors=levels)


class WordTable:
    """Replacements listed by hand. A listed pair has cosine 1, and any other is unknown."""

    def __init__(self, name: str, table: dict[str, list[str]]) -> None:
        self.name, self.table = name, dict[str, list[str]]()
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
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-12)[:, None]
