"""Make up sentences of everyday words. They stand for harmless text on topics that the user's rows lack."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate, islice, pairwise
from random import Random
from string import digits

import wordfreq

from unswap.core.text import plain
from unswap.language.language import Language

VOCABULARY = 30_000
SENTENCE = 16  # words
FOLLOWS = 0.7  # the chance that the next word is sought in the rows
MOST_LIFT = 30  # a word is at most so many times likelier after another, so a payload's own phrases stay rare


class Salad:
    """Words come about as often as the language uses them, and follow each other as they do in `texts`."""

    def __init__(self, language: Language, texts: Iterable[str]) -> None:
        commonest = islice(wordfreq.get_frequency_dict(language.code).items(), VOCABULARY)
        shares = {word: share for word, share in commonest if word.replace("'", "").isalnum()}
        followers: dict[str, Counter[str]] = defaultdict(Counter)
        for text in texts:
            for first, second in set(pairwise(language.word_pattern.findall(plain(text)))):
                followers[first][second] += 1
        self._any = _Choice(shares)
        self._after = {}
        for first in followers.keys() & shares.keys():
            total = followers[first].total()
            chances = {
                word: min(FOLLOWS * count / total, MOST_LIFT * shares.get(word, 0))
                for word, count in sorted(followers[first].items())
            }
            self._after[first] = _Choice(chances | {"": 1 - sum(chances.values())})

    def sentences(self, count: int, rng: Random) -> list[str]:
        return [self._sentence(rng) for _ in range(count)]

    def _sentence(self, rng: Random) -> str:
        words = [self._any(rng)]
        while len(words) < SENTENCE:
            words.append(self._after.get(words[-1], self._any)(rng) or self._any(rng))
        sentence = " ".join(words).capitalize() + "."
        return re.sub("0", lambda _: rng.choice(digits), sentence)  # wordfreq lists numbers with zeros for their digits


class _Choice:
    def __init__(self, chances: dict[str, float]) -> None:
        self._words = list(chances)
        self._totals = list(accumulate(chances.values()))

    def __call__(self, rng: Random) -> str:
        return rng.choices(self._words, cum_weights=self._totals)[0]
