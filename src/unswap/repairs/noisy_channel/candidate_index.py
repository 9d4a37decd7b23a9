"""What a word could have been made from, and the evidence for each origin that needs no context."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from math import log
from string import ascii_lowercase

import numpy as np

from unswap.language.english.wordnet import wordnet
from unswap.language.english.words import STOP_WORDS, is_negation, is_number
from unswap.language.lexicon import WordVectors
from unswap.language.usage import Usage
from unswap.repairs.noisy_channel.meaning import is_misspelling, is_split, is_synonym
from unswap.repairs.noisy_channel.weights import SPELLING, SPLIT, SYNONYM, Channel

KEPT = 16  # origins for a word
SYNONYM_ORIGINS = 25_000  # the commonest words; a rarer one is seldom what the writer wrote
MIN_COSINE = 0.3
REMEMBERED = 50_000


@dataclass(frozen=True)
class Origins:
    """Likeliest first. The arrays have a row for each."""

    words: tuple[str, ...]
    kinds: np.ndarray
    features: np.ndarray
    log_odds: np.ndarray  # against the word being what the writer wrote
    allowed: np.ndarray  # whether it may replace the word; the others only add to suspicion
    total: float  # of all of them together


class Sources:
    """Nearness is symmetric, so the common words nearest to a rare one are those that list it as a neighbour too."""

    def __init__(self, vectors: WordVectors, usage: Usage, channel: Channel) -> None:
        self.vectors, self.usage, self.channel, self._english = vectors, usage, channel, wordnet()
        words = [word for word in usage.common if word.replace("'", "").isalpha()]
        self._spellings = {word for word in words if len(word) > 2 or word in STOP_WORDS}
        meant = [word for word in words if word in vectors and not is_negation(word) and not is_number(word)]
        meant = sorted(meant, key=usage.log_share, reverse=True)[:SYNONYM_ORIGINS]
        self._common = WordVectors("common", meant, vectors.vectors[[vectors.rows[word] for word in meant]])
        self._by_synset: dict[int, list[str]] = defaultdict(list)
        for word in meant:
            for synset in self._english.synsets(word):
                self._by_synset[synset].append(word)
        self._known: dict[str, Origins] = {}
        self._facts = cache(self._look_up)  # of origins only, so it is bounded

    def of(self, words: Iterable[str]) -> dict[str, Origins]:
        """For words in their plain form. Two with a space between may be one that was split."""
        if len(self._known) > REMEMBERED:
            self._known = {}
        wanted = list(dict.fromkeys(words))
        new = [word for word in wanted if word not in self._known]
        for word, near in zip(new, self.vectors.neighbors(new, among=self._common)):
            self._known[word] = self._origins(word, [other for other, cosine in near if cosine >= MIN_COSINE])
        return {word: self._known[word] for word in wanted}

    def could_be_split(self, first: str, second: str) -> bool:
        return first + second in self._spellings and is_split(first, second)

    def _origins(self, word: str, near: list[str]) -> Origins:
        english = self._english
        listed = {other for synset in english.synsets(word) for other in self._by_synset.get(synset, ())}
        if " " in word:
            found = [(word.replace(" ", ""), SPLIT)]
        else:
            found = [(other, SYNONYM) for other in sorted({*near, *listed} - {word})]
            found += [(other, SPELLING) for other in sorted(self._spellings & _one_edit(word) - {word})]
        others, kinds = [other for other, _ in found], np.array([kind for _, kind in found], int)
        features = self._features(word, others, listed)
        log_odds = self.channel.alone(kinds, features)
        best = np.argsort(-log_odds, kind="stable")[:KEPT].tolist()
        best = [i for i in best if kinds[i] != SYNONYM or not english.are_antonyms(word, others[i])]
        total = float(np.logaddexp.reduce(log_odds[best], initial=-np.inf))
        kept = tuple(others[i] for i in best)
        allowed = self._allowed(word, kept, kinds[best], listed)
        return Origins(kept, kinds[best], features[best], log_odds[best], allowed, total)

    def _allowed(self, word: str, others: Sequence[str], kinds: np.ndarray, listed: set[str]) -> np.ndarray:
        allowed = []
        for other, kind, cosine in zip(others, kinds, self.vectors.cosines(word, others)):
            if kind == SYNONYM:
                allowed.append(is_synonym(word, other, cosine, other in listed, self.usage))
            elif kind == SPELLING:
                allowed.append(is_misspelling(word, other, self.usage))
            else:
                allowed.append(True)  # could_be_split has passed it
        return np.array(allowed, bool)

    def _features(self, word: str, others: Sequence[str], listed: set[str]) -> np.ndarray:
        """One column for each of channel.ALONE."""
        english, usage = self._english, self.usage
        cosines, tags = np.nan_to_num(self.vectors.cosines(word, others)), english.tags(word)
        own = sum(map(usage.log_share, word.split(" ")))
        shares, stop, in_wordnet, other_tags = np.array(list(map(self._facts, others))).reshape(-1, 4).T
        columns = [
            1,
            own,
            max(own + 11, 0),
            word not in usage,
            word in english,
            word in STOP_WORDS,
            log(len(word)),
            shares,
            np.maximum(shares + 9, 0),
            stop,
            in_wordnet,
            cosines,
            np.maximum(cosines - 0.55, 0),
            [other in listed for other in others],
            (tags & other_tags.astype(int)) > 0,
            [len(o) > len(word) or (len(o) == len(word) and sorted(o) == sorted(word)) for o in others],
        ]
        features = np.empty((len(others), len(columns)), np.float32)
        for index, column in enumerate(columns):
            features[:, index] = column
        return features

    def _look_up(self, word: str) -> tuple[float, ...]:
        return self.usage.log_share(word), word in STOP_WORDS, word in self._english, self._english.tags(word)


def _one_edit(word: str) -> set[str]:
    """Every string that is one slip from `word`."""
    edits = set()
    for at in range(len(word) + 1):
        left, right = word[:at], word[at:]
        edits |= {left + right[1:], left + right[1:2] + right[:1] + right[2:]}
        edits.update(left + letter + rest for letter in ascii_lowercase for rest in (right, right[1:]))
    return edits
