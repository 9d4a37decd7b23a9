"""How common words are, in English and in the languages that share its letters. The figures are wordfreq's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from math import log

import wordfreq

from unswap.language.english.words import plain

UNSEEN = 3e-9  # a little under the rarest word that wordfreq lists
COMMON = 60_000

_LANGUAGES = "ca cs da de es fi fil fr hu id it lt lv nb nl pl pt ro sh sk sl sv tr vi"
_SCRIPTS = "bg el mk ru uk"  # the languages whose words can look like English ones, letter for letter
_WINDOW = 5  # words on each side
_IN_USE = 1e-5  # the share from which a word belongs to a language


class Usage:
    """`domain` gives words' shares of a user's own text, which counts for as much as general English."""

    def __init__(self, domain: Mapping[str, float] | None = None) -> None:
        self._general, self._domain = wordfreq.get_frequency_dict("en"), domain or {}
        self.common = [w for w in dict.fromkeys([*islice(self._general, COMMON), *self._domain]) if w.isascii()]

    def __contains__(self, word: str) -> bool:
        return plain(word) in self._general or plain(word) in self._domain

    def log_share(self, word: str) -> float:
        word = plain(word)
        share = max(self._general.get(word, UNSEEN), self._domain.get(word, 0))
        if "-" in word:  # wordfreq counts only the parts
            return max(log(share), min(map(self.log_share, word.split("-"))) - 5)
        return log(share)


def is_foreign(word: str) -> bool:
    return plain(word) in _foreign_words()


def is_of_another_script(word: str) -> bool:
    """Whether `word` is in use in a language that is written in Cyrillic or Greek."""
    spelling = word.casefold()
    return any(spelling in wordfreq.get_frequency_dict(language, "small") for language in _SCRIPTS.split())


def foreign(words: Sequence[str]) -> list[bool]:
    """Whether each word stands among words of one other language. Judged locally, as texts mix languages."""
    table = _foreign_words()
    languages = [table.get(plain(word), ()) if word[:1] < "\u0250" else ("another script",) for word in words]
    if len(words) <= _WINDOW and any(_all_in(words, own) for word in words for own in table.get(plain(word), ())):
        return [True] * len(words)  # too short to hold two words that English lacks
    if sum(map(bool, languages)) < 2:
        return [False] * len(words)
    found = []
    for position in range(len(words)):
        window = languages[max(position - _WINDOW, 0) : position + _WINDOW + 1]
        most = max(Counter(language for own in window for language in own).values(), default=0)
        found.append(most >= max(2, 0.35 * len(window)))
    return found


def _all_in(words: Sequence[str], language: str) -> bool:
    shares = wordfreq.get_frequency_dict(language, "small")
    return all(shares.get(plain(word), 0) >= _IN_USE for word in words)


@cache
def _foreign_words() -> dict[str, tuple[str, ...]]:
    """The languages in which a word is far more common than in English."""
    english, files = wordfreq.get_frequency_dict("en"), wordfreq.available_languages("small")
    table: dict[str, tuple[str, ...]] = {}
    for language in _LANGUAGES.split():
        # Entry n holds the words n centibels below 1; those past 500 are under one in 100,000.
        for centibels, words in enumerate(wordfreq.read_cBpack(files[language])[:500]):
            most = 10 ** (-centibels / 100) / 20
            for word in words:
                if english.get(word, 0) < most:
                    table[word] = (*table.get(word, ()), language)
    return table
