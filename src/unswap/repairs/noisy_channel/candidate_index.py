"""What a word could have been made from, and the evidence for each origin that needs no context."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from unswap.language.lexicon import WordVectors
from unswap.repairs.noisy_channel.features import features_alone
from unswap.repairs.noisy_channel.meaning import is_misspelling, is_split, is_synonym
from unswap.repairs.noisy_channel.vocabulary import Vocabulary
from unswap.repairs.noisy_channel.weights import IN_CONTEXT, SPELLING, SPLIT, SYNONYM, ChannelWeights

MOST_ORIGINS = 16  # for one word
MOST_PROPOSALS = 8  # more, from a masked language model
SYNONYM_ORIGINS = 25_000  # the commonest words; a rarer one is seldom what the writer wrote
MIN_ORIGIN_COSINE = 0.3  # below an attack's floor, as its lexicon may not be ours
SHORTEST_SPELLING = 3  # letters, for any but a stop word
REMEMBERED = 50_000  # words


@dataclass(frozen=True)
class Origins:
    """The words that one word could have been made from, likeliest first. The arrays have a row for each."""

    words: tuple[str, ...]
    kinds: np.ndarray  # of edit
    features: np.ndarray
    log_odds: np.ndarray  # against the word being what the writer wrote
    allowed: np.ndarray  # whether it may replace the word; the others only add to suspicion
    total: float  # the log-odds of all of them together


def total_log_odds(log_odds: np.ndarray) -> float:
    return float(np.logaddexp.reduce(log_odds, initial=-np.inf))


class CandidateIndex:
    """Finds a word's origins among the common words.

    Nearness is symmetric, so the common words nearest to a rare one are those that list it as a neighbour too.
    """

    def __init__(self, vocabulary: Vocabulary, vectors: WordVectors, weights: ChannelWeights) -> None:
        self.vocabulary = vocabulary
        self.vectors = vectors
        self.weights = weights
        language = vocabulary.language
        common = vocabulary.usage.common
        self._letters = set(language.alphabet.lower())
        self._spellings = {word for word in common if len(word) >= SHORTEST_SPELLING or word in language.stop_words}

        words = [word for word in common if word in vectors]
        words = [word for word in words if not language.is_negation(word) and not language.is_number(word)]
        words = sorted(words, key=vocabulary.usage.log_share, reverse=True)[:SYNONYM_ORIGINS]
        self._common = WordVectors("common", words, vectors.vectors[[vectors.rows[word] for word in words]])
        self._by_synset: dict[int, list[str]] = defaultdict(list)
        for word in words:
            for synset in vocabulary.wordnet.synsets(word):
                self._by_synset[synset].append(word)
        self._known: dict[str, Origins] = {}

    def origins(self, words: Iterable[str]) -> dict[str, Origins]:
        """For words in their plain form. Two with a space between may be one that was split."""
        if len(self._known) > REMEMBERED:
            self._known = {}
        wanted = list(dict.fromkeys(words))
        new = [word for word in wanted if word not in self._known]
        for word, neighbors in zip(new, self.vectors.neighbors(new, among=self._common)):
            near = {other for other, cosine in neighbors if cosine >= MIN_ORIGIN_COSINE}
            self._known[word] = self._find_origins(word, near)
        return {word: self._known[word] for word in wanted}

    def with_proposals(self, word: str, origins: Origins, likeliest: Sequence[str]) -> Origins:
        """With the first new words of `likeliest` at the end. Nothing says that those keep the meaning."""
        new = [other for other in likeliest if other not in (word, *origins.words) and self._may_replace(word, other)]
        new = new[:MOST_PROPOSALS]
        features = features_alone(word, new, self.vectors.cosines(word, new), set(), self.vocabulary)
        return Origins(
            words=(*origins.words, *new),
            kinds=np.append(origins.kinds, [IN_CONTEXT] * len(new)).astype(int),
            features=np.vstack([origins.features, features]),
            log_odds=np.append(origins.log_odds, [-np.inf] * len(new)),  # without a context, they have no chance
            allowed=np.append(origins.allowed, np.zeros(len(new), bool)),
            total=origins.total,
        )

    def _may_replace(self, word: str, other: str) -> bool:
        """A language model proposes opposites as readily as synonyms."""
        language = self.vocabulary.language
        is_content = not (language.is_stop_word(other) or language.is_negation(other) or language.is_number(other))
        return is_content and not self.vocabulary.wordnet.are_antonyms(word, other)

    def could_be_split(self, first: str, second: str) -> bool:
        return first + second in self._spellings and is_split(first, second, self.vocabulary)

    def _find_origins(self, word: str, near: set[str]) -> Origins:
        wordnet = self.vocabulary.wordnet
        synonyms = {other for synset in wordnet.synsets(word) for other in self._by_synset.get(synset, ())}
        candidates = self._candidates(word, near | synonyms)
        words = [other for other, _ in candidates]
        kinds = np.array([kind for _, kind in candidates], int)
        cosines = self.vectors.cosines(word, words)
        features = features_alone(word, words, cosines, synonyms, self.vocabulary)
        log_odds = self.weights.log_odds_alone(kinds, features)

        best = np.argsort(-log_odds, kind="stable")[:MOST_ORIGINS].tolist()
        best = [row for row in best if not (kinds[row] == SYNONYM and wordnet.are_antonyms(word, words[row]))]
        allowed = [self._keeps_meaning(word, words[row], kinds[row], cosines[row], synonyms) for row in best]
        return Origins(
            words=tuple(words[row] for row in best),
            kinds=kinds[best],
            features=features[best],
            log_odds=log_odds[best],
            allowed=np.array(allowed, bool),
            total=total_log_odds(log_odds[best]),
        )

    def _candidates(self, word: str, related: set[str]) -> list[tuple[str, int]]:
        """Each with its kind of edit."""
        if " " in word:
            return [(word.replace(" ", ""), SPLIT)]
        respelt = self._spellings & _one_slip_away(word, self._letters)
        candidates = [(other, SYNONYM) for other in sorted(related - {word})]
        return candidates + [(other, SPELLING) for other in sorted(respelt - {word})]

    def _keeps_meaning(self, word: str, origin: str, kind: int, cosine: float, synonyms: set[str]) -> bool:
        if kind == SYNONYM:
            return is_synonym(word, origin, cosine, origin in synonyms, self.vocabulary)
        if kind == SPELLING:
            return is_misspelling(word, origin, self.vocabulary)
        return True  # could_be_split has passed it


def _one_slip_away(word: str, letters: set[str]) -> set[str]:
    """Every string with one letter lost, added or changed, or with two swapped."""
    strings = set()
    for at in range(len(word) + 1):
        left = word[:at]
        right = word[at:]
        rest = right[1:]
        strings.add(left + rest)
        strings.add(left + rest[:1] + right[:1] + rest[1:])
        strings.update([left + letter + right for letter in letters])
        strings.update([left + letter + rest for letter in letters])
    return strings
