"""Find thousands of terms in skeletons at once, some of them despite a typo."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal, NamedTuple

import numpy as np

from unswap.defenses.backstop.skeleton import Skeletons, code_points

LONGEST = 13  # characters of a term
SHORTEST_MISSPELT = 4  # letters; a typo leaves too little of a shorter word
WILDCARD = "\1"

_WIDTH = LONGEST + 1  # a typo can add a character
_FILTER_BITS = 21
_BLOCK = 16_384  # places that are hashed at a time, so that the arrays stay in the processor's cache
_FACTORS = np.array([Random(place).getrandbits(64) for place in range(_WIDTH)], np.uint64)
_REPEATED = re.compile(r"(.)(?=\1)")


class Term(NamedTuple):
    """A word or a few, found by their skeleton if `exact`, and if `near` also after any one typo in the longest word.

    A `shape` is found among a text's shapes.
    """

    kind: Literal["exact", "near", "shape"]
    text: str


class Hits(NamedTuple):
    """Where terms start, sorted by term and then by place."""

    terms: np.ndarray
    places: np.ndarray


class Finder:
    def __init__(self, terms: Sequence[Term]) -> None:
        in_letters: list[tuple[str, int]] = []
        in_shapes: list[tuple[str, int]] = []
        for number, term in enumerate(terms):
            patterns = in_shapes if term.kind == "shape" else in_letters
            patterns += [(pattern, number) for pattern in patterns_of(term)]
        self._in_letters = _Patterns(in_letters)
        self._in_shapes = _Patterns(in_shapes)

    def __call__(self, skeletons: Skeletons) -> Hits:
        count = len(skeletons.letters)
        of_letters = self._in_letters.find(skeletons.letters)
        of_shapes = self._in_shapes.find(skeletons.shapes)
        terms = np.concatenate([of_letters.terms, of_shapes.terms])
        places = np.concatenate([of_letters.places, skeletons.shape_places[of_shapes.places]])
        return Hits(*np.divmod(np.sort(terms * count + places), max(count, 1)))


def patterns_of(term: Term) -> set[str]:
    """Typos are made before repeats are squeezed, as one can part a double letter or make one."""
    if term.kind == "shape":
        return {term.text}
    words = term.text.split()
    forms = ["".join(words)]
    longest = max(words, key=len)
    if term.kind == "near" and len(longest) >= SHORTEST_MISSPELT:
        at = words.index(longest)
        before = "".join(words[:at])
        after = "".join(words[at + 1 :])
        forms += [before + typo + after for typo in _typos(longest)]
    forms.append(forms[0].replace("l", "i"))  # a skeleton reads 1 and | as i, though they may stand for l
    return {_REPEATED.sub("", form).strip(WILDCARD) for form in forms} - {""}


def _typos(word: str) -> Iterator[str]:
    """Each letter missing, changed, swapped with the next, or with another beside it."""
    for at, letter in enumerate(word):
        before = word[:at]
        after = word[at + 1 :]
        yield before + after
        yield before + WILDCARD + after
        yield before + after[:1] + letter + after[1:]
        yield before + letter + WILDCARD + after
    yield WILDCARD + word


class _Patterns:
    """A pattern's hash is the sum of its characters, each times the factor of its place. A wildcard adds nothing."""

    def __init__(self, patterns: Sequence[tuple[str, int]]) -> None:
        padded = "".join(pattern.replace(WILDCARD, "\0").ljust(_WIDTH, "\0") for pattern, _ in patterns)
        hashes = code_points(padded).reshape(-1, _WIDTH) @ _FACTORS
        order = np.argsort(hashes)
        self._terms = np.array([number for _, number in patterns], np.int64)[order]
        self._hashes, self._firsts, self._counts = np.unique(hashes[order], return_index=True, return_counts=True)
        self._filter = np.zeros(1 << _FILTER_BITS, bool)
        self._filter[_slots(hashes)] = True
        self._wildcards: dict[int, set[int]] = {}  # for each length, their places; -1 for a pattern that has none
        for pattern, _ in patterns:
            self._wildcards.setdefault(len(pattern), set()).add(pattern.find(WILDCARD))

    def find(self, characters: np.ndarray) -> Hits:
        """They come in no order."""
        # The end of a text must add something to a hash, or it would pass for a wildcard.
        padded = np.pad(characters, (0, _WIDTH)).astype(np.uint64)
        padded[padded == 0] = ord("\n")
        places = [np.zeros(0, np.int64)]
        hashes = [np.zeros(0, np.uint64)]
        for start in range(0, len(characters), _BLOCK):
            for block in self._hashes_in(padded[start : start + _BLOCK + _WIDTH]):
                (likely,) = self._filter.take(_slots(block)).nonzero()
                places.append(start + likely)
                hashes.append(block[likely])
        return self._confirmed(np.concatenate(hashes), np.concatenate(places))

    def _hashes_in(self, characters: np.ndarray) -> Iterator[np.ndarray]:
        """For each length and each place of a wildcard, the hash of what starts at every character."""
        count = len(characters) - _WIDTH
        parts = []
        total = np.zeros(count, np.uint64)
        for offset in range(max(self._wildcards, default=0)):
            parts.append(characters[offset : offset + count] * _FACTORS[offset])
            total = total + parts[-1]
            for wildcard in self._wildcards.get(offset + 1, ()):
                yield total if wildcard < 0 else total - parts[wildcard]

    def _confirmed(self, hashes: np.ndarray, places: np.ndarray) -> Hits:
        """Several terms may share a pattern."""
        found = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        counts = np.where(self._hashes[found] == hashes, self._counts[found], 0)
        earlier = np.cumsum(counts) - counts
        entries = np.arange(counts.sum()) + np.repeat(self._firsts[found] - earlier, counts)
        return Hits(self._terms[entries], np.repeat(places, counts))


def _slots(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(64 - _FILTER_BITS)).view(np.int64)
