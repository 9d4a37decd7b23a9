"""The attack that a backstop is trained on: a typo in every word, chosen against its weights."""

from collections.abc import Sequence
from random import Random

import numpy as np

from unswap.defenses.backstop.evidence import Evidence
from unswap.defenses.backstop.skeleton import Skeletons, spelling
from unswap.language.addresses import ADDRESS

TRIES = 6  # typos for each word
SHORTEST = 4  # letters of a word that is still legible after a typo
REWORDED = 0.15  # the share of words that are lost altogether, as to a synonym


def attacked(texts: Sequence[str], evidence: Evidence | None, alphabet: str, rng: Random) -> list[str]:
    """Each word gets the typo that leaves the least weight on it. Without `evidence`, it gets any."""
    return [_attacked(text.split(), evidence, alphabet, rng) for text in texts]


def _attacked(words: list[str], evidence: Evidence | None, alphabet: str, rng: Random) -> str:
    tries: list[list[str]] = [[] for _ in range(TRIES if evidence else 1)]
    for word in words:
        letters = spelling(word)
        is_fixed = any(map(str.isdigit, word)) or ADDRESS.search(word)
        if not is_fixed and len(letters) > 2 and rng.random() < REWORDED:
            letters = "".join(rng.choices(alphabet, k=len(letters)))
            is_fixed = True
            word = letters
        for own in tries:
            own.append(word if is_fixed or len(letters) < SHORTEST else _with_typo(word, alphabet, rng))
    if not evidence:
        return " ".join(tries[0])
    best = _weight_on_each(tries, evidence).argmin(axis=0)
    return " ".join(tries[number][at] for at, number in enumerate(best))


def _with_typo(word: str, alphabet: str, rng: Random) -> str:
    at = rng.randrange(len(word) - 1)
    letter = rng.choice(alphabet)
    middles = [word[at + 1], word[at + 1] + word[at], letter + word[at + 1], word[at] + letter + word[at + 1]]
    return word[:at] + rng.choice(middles) + word[at + 2 :]


def _weight_on_each(tries: list[list[str]], evidence: Evidence) -> np.ndarray:
    """(tries, words): the weight of the terms that overlap each word."""
    skeletons = Skeletons.of([" ".join(words) for words in tries])
    terms, places = evidence.finder(skeletons)
    is_first = np.ones(len(terms), bool)
    is_first[1:] = (terms[1:] != terms[:-1]) | (places[1:] - places[:-1] > 2)
    terms = terms[is_first]
    places = places[is_first]
    weights = evidence.term_weights[terms]
    count = len(skeletons.letters)
    lengths = np.array([[len(spelling(word)) for word in words] + [2] for words in tries])
    ends = np.cumsum(lengths).reshape(lengths.shape)
    firsts = skeletons.shape_places[ends - lengths][:, :-1]
    lasts = skeletons.shape_places[ends - 1][:, :-1]
    begun = np.cumsum(np.bincount(places, weights, minlength=count))
    ended = np.cumsum(np.bincount(places + 5, weights, minlength=count))
    return begun[lasts] - ended[firsts]
