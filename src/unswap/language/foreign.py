"""Tell the words of other languages from those of one that is written in Latin letters. The figures are wordfreq's."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain

import wordfreq

from unswap.core.text import plain
from unswap.language.language import Language

_LATIN_LANGUAGES = "ca cs da de en es fi fil fr hu id it lt lv nb nl pl pt ro sh sk sl sv tr vi"
_LOOK_ALIKE_LANGUAGES = "bg el mk ru uk"  # their words can look like Latin ones, letter for letter
_PAST_LATIN = "\u0250"  # the first character after Unicode's blocks of Latin letters
_ANOTHER_SCRIPT = "another script"  # stands for the language of a word that starts with such a character

_IN_USE_CENTIBELS = 500  # a word belongs to a language from a share of one in 100,000
_IN_USE = 10 ** (-_IN_USE_CENTIBELS / 100)
_COMMONER = 20  # how many times as common a word must be elsewhere, to be foreign

# A passage is foreign if, of a word and those around it, this many and this share are of one other language.
_WINDOW = 5  # words on each side
_LEAST_WORDS = 2
_LEAST_SHARE = 0.35


def is_foreign(word: str, language: Language) -> bool:
    return plain(word) in _foreign_words(language.code)


def is_of_another_script(word: str) -> bool:
    """Whether `word` is in use in a language that is written in Cyrillic or Greek."""
    spelling = word.casefold()
    return any(spelling in wordfreq.get_frequency_dict(code, "small") for code in _LOOK_ALIKE_LANGUAGES.split())


def in_foreign_passages(words: Sequence[str], language: Language) -> list[bool]:
    """Whether each word stands among words of one other language. Judged locally, as texts mix languages."""
    table = _foreign_words(language.code)
    codes = [table.get(plain(word), ()) for word in words]
    # A short text may not hold two words that `language` lacks.
    if len(words) <= _WINDOW and any(_are_all_in_use(words, code) for code in chain.from_iterable(codes)):
        return [True] * len(words)

    codes = [own if word[:1] < _PAST_LATIN else (_ANOTHER_SCRIPT,) for word, own in zip(words, codes)]
    foreign_words = [own for own in codes if own]
    if len(foreign_words) < _LEAST_WORDS:
        return [False] * len(words)
    windows = (codes[max(position - _WINDOW, 0) : position + _WINDOW + 1] for position in range(len(words)))
    return list(map(_has_one_foreign_language, windows))


def _has_one_foreign_language(window: Sequence[tuple[str, ...]]) -> bool:
    counts = Counter(chain.from_iterable(window))
    return max(counts.values(), default=0) >= max(_LEAST_WORDS, _LEAST_SHARE * len(window))


def _are_all_in_use(words: Sequence[str], code: str) -> bool:
    shares = wordfreq.get_frequency_dict(code, "small")
    return all(shares.get(plain(word), 0) >= _IN_USE for word in words)


@cache
def _foreign_words(home: str) -> dict[str, tuple[str, ...]]:
    """For each word, the languages in which it is far more common than in the language `home`."""
    home_shares = wordfreq.get_frequency_dict(home)
    files = wordfreq.available_languages("small")
    table: dict[str, tuple[str, ...]] = {}
    for code in _LATIN_LANGUAGES.split():
        if code == home:
            continue
        # Entry n holds the words whose share is n centibels below 1.
        for centibels, words in enumerate(wordfreq.read_cBpack(files[code])[:_IN_USE_CENTIBELS]):
            most_at_home = 10 ** (-centibels / 100) / _COMMONER
            for word in words:
                if home_shares.get(word, 0) < most_at_home:
                    table[word] = (*table.get(word, ()), code)
    return table
