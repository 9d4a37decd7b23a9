"""Build a lexicon by counter-fitting (Mrksic et al. 2016): pull synonyms together and push antonyms apart.

Departures: the constraints are WordNet's alone, weighted by how common each sense is and kept within one inflection;
and they are applied by rounds of averaging in place of gradient descent.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from unswap.language.lexicon import WordVectors, unit_rows
from unswap.language.english.wordnet import TAGS
from unswap.language.build.wordnet_source import Database
from unswap.language.english.words import STOP_WORDS, plain
from unswap.core.text import WORD

WIDTH = 256

# How strongly words of linked synsets attract, beside 1 within a synset.
LINKS = {"&": 0.5, "^": 0.3, "$": 0.5, "@": 0.5}
ROUNDS, ATTRACT, REPEL = 3, 2.0, 0.6


def build(
    database: Database, embed: Callable[[Sequence[str]], np.ndarray], words: Iterable[str], blend: WordVectors | None
) -> WordVectors:
    """Fit `words`, starting from `embed`'s vectors. `blend` is joined to those, and adds its words that WordNet has."""
    chosen = {plain(word) for word in words if WORD.fullmatch(word)}
    chosen |= {word for word in (blend.words if blend else ()) if word in database.senses}
    ordered = sorted(chosen)
    parts = [_centred(embed(ordered))]
    if blend:
        rows = np.array([blend.rows.get(word, -1) for word in ordered])
        parts.append(_centred(blend.vectors[rows]) * (rows >= 0)[:, None])
    return WordVectors("new", ordered, counter_fit(np.hstack(parts), *constraints(database, ordered)))


def common_words(vocabulary: Iterable[str]) -> set[str]:
    """Stop words, and the plain English words in a tokenizer's vocabulary, which WordNet lacks if they are names."""
    return {word for word in vocabulary if word.isascii() and word.isalpha() and len(word) > 1} | STOP_WORDS


def counter_fit(start: np.ndarray, attract: Any, repel: Any) -> np.ndarray:
    variances, axes = np.linalg.eigh(start.T @ start)
    # Half-way to white: the strongest axes say what topic a word is on, which is not what it means.
    start = vectors = unit_rows(start @ (axes * variances.clip(min=1e-3) ** -0.25)[:, -WIDTH:])
    for _ in range(ROUNDS):
        opposite = repel @ vectors
        # Only what a word shares with its antonyms is removed, so they end unrelated and not mirrored.
        shared = np.einsum("ij,ij->i", vectors, unit_rows(opposite)).clip(min=0)[:, None]
        vectors = unit_rows(start + ATTRACT * (attract @ vectors) - REPEL * (1 + ATTRACT) * shared * opposite)
    return _centred(vectors)


def constraints(database: Database, words: Sequence[str]) -> tuple[Any, Any]:
    """Sparse word-by-word weights of attraction and of repulsion. A row sums to less than 1."""
    count = len(database.synsets)
    cells: dict[str, list[tuple[int, int, float]]] = {tag: [] for tag in TAGS}
    for row, word in enumerate(words):
        senses = [] if word in STOP_WORDS else database.senses.get(word, [])
        total = sum(frequency for _, _, frequency in senses)
        for tag, synset, frequency in senses:
            cells[tag].append((row, synset, (frequency / total) ** 0.5))
    members = [_matrix(entries, (len(words), count)) for entries in cells.values() if entries]

    def links(symbol: str) -> Any:
        linked = _matrix([(a, b, 1.0) for a, b in database.linked(symbol)], (count, count))
        return linked.maximum(linked.T).minimum(1)

    near = sparse.eye_array(count) + sum(weight * _damped(links(symbol)) for symbol, weight in LINKS.items())
    poles = _matrix([(synset, pole, 1.0) for synset, pole in enumerate(database.poles)], (count, count))
    far = links("!") + 0.2 * _damped(poles @ links("!") @ poles.T)
    attract, repel = (sum(member @ relation @ member.T for member in members) for relation in (near, far))
    return _rows_below_one(attract), _rows_below_one(repel)


def _matrix(entries: list[tuple[int, int, float]], shape: tuple[int, int]) -> Any:
    rows, columns, values = zip(*entries) if entries else ((), (), ())
    return sparse.csr_array((values, (rows, columns)), shape=shape, dtype=np.float32)


def _damped(links: Any) -> Any:
    """A synset with hundreds of links, such as "person", says little about any one of them."""
    return sparse.diags_array(links.sum(1).clip(min=1) ** -0.5) @ links


def _rows_below_one(weights: Any) -> Any:
    weights.setdiag(0)
    return (sparse.diags_array(1 / (weights.sum(1) + 0.2)) @ weights).astype(np.float32)


def _centred(vectors: np.ndarray) -> np.ndarray:
    return unit_rows(vectors - vectors.mean(0))
