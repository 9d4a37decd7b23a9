"""Build a lexicon by counter-fitting (Mrksic et al. 2016): pull synonyms together and push antonyms apart.

Departures: the constraints are WordNet's alone, weighted by how common each sense is and kept within one inflection;
and they are applied by rounds of averaging in place of gradient descent.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from unswap.core.text import WORD, plain
from unswap.language.build.wordnet_source import ANTONYM, Database
from unswap.language.english.language import ENGLISH
from unswap.language.english.wordnet import TAGS
from unswap.language.lexicon import WordVectors, unit_rows

WIDTH = 256

# How strongly words of linked synsets attract, beside 1 within a synset. The keys are WordNet's symbols for "similar
# to", "see also", "verb group" and "kind of".
LINKS = {"&": 0.5, "^": 0.3, "$": 0.5, "@": 0.5}
ROUNDS = 3
ATTRACT = 2.0
REPEL = 0.6
INDIRECT_REPEL = 0.2  # of an antonym that is one only through a similar adjective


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
        is_known = rows >= 0
        parts.append(np.where(is_known[:, None], _centred(blend.vectors[rows]), 0))
    attract, repel = constraints(database, ordered)
    return WordVectors("new", ordered, counter_fit(np.hstack(parts), attract, repel))


def common_words(vocabulary: Iterable[str]) -> set[str]:
    """Stop words, and the plain English words in a tokenizer's vocabulary, which WordNet lacks if they are names."""
    letters = set(ENGLISH.alphabet)
    return {word for word in vocabulary if letters.issuperset(word) and len(word) > 1} | ENGLISH.stop_words


def counter_fit(start: np.ndarray, attract: Any, repel: Any) -> np.ndarray:
    variances, axes = np.linalg.eigh(start.T @ start)
    # Half-way to white: the strongest axes say what topic a word is on, which is not what it means.
    scaled_axes = axes * variances.clip(min=1e-3) ** -0.25
    start = unit_rows(start @ scaled_axes[:, -WIDTH:])
    vectors = start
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
        senses = [] if word in ENGLISH.stop_words else database.senses.get(word, [])
        total = sum(frequency for _, _, frequency in senses)
        for tag, synset, frequency in senses:
            cells[tag].append((row, synset, (frequency / total) ** 0.5))
    members = [_matrix(entries, (len(words), count)) for entries in cells.values() if entries]

    def links(symbol: str) -> Any:
        linked = _matrix([(a, b, 1.0) for a, b in database.linked(symbol)], (count, count))
        return linked.maximum(linked.T).minimum(1)

    near = sparse.eye_array(count) + sum(weight * _damped(links(symbol)) for symbol, weight in LINKS.items())
    poles = _matrix([(synset, pole, 1.0) for synset, pole in enumerate(database.poles)], (count, count))
    antonyms = links(ANTONYM)
    far = antonyms + INDIRECT_REPEL * _damped(poles @ antonyms @ poles.T)
    attract = sum(member @ near @ member.T for member in members)
    repel = sum(member @ far @ member.T for member in members)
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
