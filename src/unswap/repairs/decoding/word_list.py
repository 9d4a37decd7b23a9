"""What the decoder knows of a language's words. Each table is built when it is first needed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, cached_property, lru_cache
from itertools import islice
from math import inf, log
from typing import TypeVar

import wordfreq
from rapidfuzz.distance import Hamming
from rapidfuzz.process import extract

from unswap.core.text import plain
from unswap.language.disguises import unaccented
from unswap.language.language import Language
from unswap.language.usage import COMMON, UNSEEN, Usage

ORDINARY = 30_000  # the commonest words, which are never taken for disguises
PUNCTUATION = ".,;:!?\"'()[]{}<>*_~`-/\\\u2018\u2019\u201c\u201d\u2026"  # around a word
STRETCH = re.compile(r"([^\W\d_])\1{2,}")
UNKNOWN = "?"  # a letter that a disguise has hidden altogether

_UNLISTED = -2.0  # the score of a word being one that wordfreq lacks
_DERIVED = 7.5  # the cost of an affix
_AFFIXES = 25  # of each kind
_AFFIX_LENGTHS = range(2, 5)
_SHORTEST_STEM = 4
_SAMPLE = 20_000  # words from which spellings and affixes are learnt
_SMOOTHING = 0.1
_RARE = 150_000  # the rank of the rarest word that a typo may hide
_SHORTEST_RARE = 8
_REPEATED = re.compile(r"(.)(?=\1)")

Key = TypeVar("Key")


class WordList:
    """Words are given in their plain form. `domain` has words' shares of a user's own text."""

    def __init__(self, language: Language, domain: Mapping[str, float] | None = None) -> None:
        self.language = language
        self.usage = Usage(language, domain)
        self.letters = frozenset(language.alphabet.lower())
        self.vowels = "".join(letter for letter in self.letters if unaccented(letter) in "aeiouy")
        # The score of each word that a disguise may hide, commonest first.
        self.common = {word: self.usage.log_share(word) for word in self.usage.common if not STRETCH.search(word)}
        self.ordinary = frozenset([*islice(self.common, ORDINARY), *(domain or ()), ""])
        self.odd_chunks = lru_cache(1)(self._find_odd_chunks)  # two steps in a row ask
        self._by_initial = cache(self._group_by_initial)
        self._by_halves = cache(self._group_by_halves)

    def _find_odd_chunks(self, text: str) -> list[str]:
        """The runs between spaces that are not simply an ordinary word."""
        ordinary = self.ordinary
        return [chunk for chunk in text.split() if chunk.lower().strip(PUNCTUATION) not in ordinary]

    def score(self, word: str) -> float:
        """Of a writer meaning these very letters, which may be a name or a coinage."""
        if word in self.common:
            return self.common[word]
        own = self.usage.log_share(word) if word in self.usage else min(self._spelling_score(word), log(UNSEEN))
        return max(own, self._stem_score(word) - _DERIVED)

    def text_score(self, text: str) -> float:
        """A rough one, to tell which of two orders of the same letters is the language."""
        return sum(self.usage.log_share(plain(chunk).strip(PUNCTUATION).replace("-", "")) for chunk in text.split())

    def is_affix(self, first: str, last: str) -> bool:
        """Whether `first` is a prefix or `last` is a suffix."""
        prefixes, suffixes = self._affixes
        return first in prefixes or last in suffixes

    def with_same_consonants(self, word: str) -> list[str]:
        """The common words that differ from `word` only in vowels and repeated letters."""
        return self._by_consonants.get(self._consonants(word), [])

    def with_same_letters(self, word: str) -> list[str]:
        """The common words that differ from `word` only in the order of its inner letters."""
        return self._by_letters.get(_inner_sorted(word), [])

    def sharing_a_half(self, word: str, length: int) -> list[str]:
        """The words of that length that start or end as `word` does. One slip cannot touch both halves."""
        by_first, by_last = self._by_halves(length)
        first, last = _halves(word, length)
        return by_first.get(first, []) + by_last.get(last, [])

    def starting(self, letter: str, length: int) -> list[str]:
        """The words of that first letter and length."""
        return self._by_initial(length).get(letter, [])

    def matching(self, pattern: str) -> list[str]:
        """The common words that fit `pattern`, in which UNKNOWN stands for any letter."""
        unknown = pattern.count(UNKNOWN)
        if unknown == 1:
            return sorted(self.common.keys() & {pattern.replace(UNKNOWN, letter) for letter in self.letters})
        words = self.starting(pattern[0], len(pattern))
        return [
            word for word, _, _ in extract(pattern, words, scorer=Hamming.distance, score_cutoff=unknown, limit=None)
        ]

    def _spelling_score(self, word: str) -> float:
        """By how often each letter follows the two before it."""
        triples, pairs = self._letter_counts
        padded = f"  {word} "
        score = _UNLISTED
        for at in range(len(word) + 1):
            seen = triples.get(padded[at : at + 3], 0) + _SMOOTHING
            score += log(seen / (pairs.get(padded[at : at + 2], 0) + _SMOOTHING * len(self.letters)))
        return score

    def _stem_score(self, word: str) -> float:
        """Of the commonest word from which an affix makes this one."""
        prefixes, suffixes = self._affixes
        stems = [word[:-1]] if word.endswith("s") else []
        for length in _AFFIX_LENGTHS:
            if word[:length] in prefixes:
                stems.append(word[length:])
            if word[-length:] in suffixes:
                stems.append(word[:-length])
        scores = [self.common[stem] for stem in stems if len(stem) >= _SHORTEST_STEM and stem in self.common]
        return max(scores, default=-inf)

    def _consonants(self, words: str) -> str:
        return _REPEATED.sub("", words).translate(self._without_vowels)

    @cached_property
    def _without_vowels(self) -> dict[int, None]:
        return dict.fromkeys(map(ord, self.vowels))

    @cached_property
    def _by_consonants(self) -> dict[str, list[str]]:
        keys = self._consonants("\n".join(self.common)).split("\n")  # all at once, which costs far less
        return _grouped(keys, self.common)

    @cached_property
    def _by_letters(self) -> dict[str, list[str]]:
        return _grouped(map(_inner_sorted, self.common), self.common)

    @cached_property
    def _by_length(self) -> dict[int, list[str]]:
        """The common words, and the long rare ones that the thesaurus has."""
        rare = islice(wordfreq.get_frequency_dict(self.language.code), COMMON, _RARE)
        thesaurus = self.language.thesaurus
        words = [*self.common, *(word for word in rare if len(word) >= _SHORTEST_RARE and word in thesaurus)]
        return _grouped(map(len, words), words)

    def _group_by_initial(self, length: int) -> dict[str, list[str]]:
        words = self._by_length.get(length, [])
        return _grouped((word[0] for word in words), words)

    def _group_by_halves(self, length: int) -> list[dict[str, list[str]]]:
        words = self._by_length.get(length, [])
        halves = [_halves(word, length) for word in words]
        return [_grouped((first for first, _ in halves), words), _grouped((last for _, last in halves), words)]

    @cached_property
    def _letter_counts(self) -> tuple[Counter[str], Counter[str]]:
        """From the rarest common words, which are the most like those that are not listed."""
        text = "  " + "  ".join(islice(reversed(self.common), _SAMPLE))
        triples = Counter(text[at : at + 3] for at in range(len(text) - 2))
        pairs: Counter[str] = Counter()
        for triple, count in triples.items():
            pairs[triple[:2]] += count
        return triples, pairs

    @cached_property
    def _affixes(self) -> tuple[set[str], set[str]]:
        """The prefixes and the suffixes that most often make one common word of another."""
        prefixes: Counter[str] = Counter()
        suffixes: Counter[str] = Counter()
        for word in islice(reversed(self.common), _SAMPLE):
            for length in range(_AFFIX_LENGTHS.start, min(_AFFIX_LENGTHS.stop, len(word) - _SHORTEST_STEM)):
                if word[length:] in self.ordinary:
                    prefixes[word[:length]] += 1
                if word[:-length] in self.ordinary:
                    suffixes[word[-length:]] += 1
        return _commonest(prefixes), _commonest(suffixes)


@cache
def word_list(language: Language) -> WordList:
    return WordList(language)


def _halves(word: str, length: int) -> tuple[str, str]:
    """What a word of that length has before and after its middle letter, if it starts or ends as `word` does."""
    middle = length // 2
    return word[:middle], word[len(word) - (length - middle - 1) :]


def _inner_sorted(word: str) -> str:
    return word[0] + "".join(sorted(word[1:-1])) + word[-1]


def _commonest(affixes: Counter[str]) -> set[str]:
    return {affix for affix, _ in affixes.most_common(_AFFIXES)}


def _grouped(keys: Iterable[Key], words: Iterable[str]) -> dict[Key, list[str]]:
    groups = defaultdict(list)
    for key, word in zip(keys, words):
        groups[key].append(word)
    return dict(groups)
