"""The attack that a backstop is trained on: a typo in every word, chosen against its weights."""

from random import Random

import numpy as np

from unswap.defenses.backstop.evidence import Evidence
from unswap.defenses.backstop.skeleton import Skeletons, spelling
from unswap.defenses.backstop.terms import SHORTEST_MISSPELT
from unswap.language.addresses import ADDRESS

TRIES = 5  # typos for each word
REWORDED = 0.15  # the share of words that are lost altogether, as to a synonym
REACH = 5  # letters from its start that a term is taken to cover


def attacked(text: str, evidence: Evidence, alphabet: str, rng: Random) -> str:
    """Each word gets the typo that leaves the least weight on it. Links and numbers stay as they are."""
    choices = list(filter(None, (_choices(word, alphabet, rng) for word in text.split() if spelling(word))))
    if not choices:
        return text
    best = _weights_on_words(list(zip(*choices)), evidence).argmin(axis=0)
    return " ".join(own[number] for own, number in zip(choices, best))


def _choices(word: str, alphabet: str, rng: Random) -> list[str]:
    if any(map(str.isdigit, word)) or ADDRESS.search(word):
        return [word] * TRIES
    letters = spelling(word)
    if rng.random() < REWORDED:
        return []
    if len(letters) < SHORTEST_MISSPELT:
        return [word] * TRIES
    return [_with_typo(letters, alphabet, rng) for _ in range(TRIES)]


def _with_typo(word: str, alphabet: str, rng: Random) -> str:
    at = rng.randrange(len(word) - 1)
    first = word[at]
    second = word[at + 1]
    other = rng.choice(alphabet)
    pairs = [first, second, second + first, other + second, first + other, first + other + second]
    return word[:at] + rng.choice(pairs) + word[at + 2 :]


def _weights_on_words(tries: list[tuple[str, ...]], evidence: Evidence) -> np.ndarray:
    """(tries, words): roughly the weight of the terms that overlap each word."""
    skeletons = Skeletons.of([" ".join(words) for words in tries])
    terms, places = evidence.finder(skeletons)
    # A word with no typo matches several of its term's patterns.
    is_first = (np.diff(terms, prepend=-1) != 0) | (np.diff(places, prepend=0) > REACH)
    weights = evidence.term_weights[terms[is_first]]
    begun = np.cumsum(np.bincount(places[is_first], weights, minlength=len(skeletons.letters)))
    ended = np.pad(begun, (REACH, 0))
    lengths = np.array([[len(spelling(word)) for word in words] for words in tries])
    ends = np.searchsorted(skeletons.shape_places, skeletons.starts)[:, None] + lengths.cumsum(axis=1)
    return begun[skeletons.shape_places[ends - 1]] - ended[skeletons.shape_places[ends - lengths]]
