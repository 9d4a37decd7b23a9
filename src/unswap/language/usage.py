"""How common a language's words are. The figures are wordfreq's."""

from collections.abc import Mapping
from itertools import islice
from math import log

import wordfreq

from unswap.core.text import plain
from unswap.language.language import Language

UNSEEN = 3e-9  # a little under the share of the rarest word that wordfreq lists
COMMON = 60_000  # words
_COMPOUND_DISCOUNT = 5  # the log-ratio of the use of a compound's rarest part to its own


class Usage:
    """`domain` gives words' shares of a user's own text, which counts for as much as the language at large."""

    def __init__(self, language: Language, domain: Mapping[str, float] | None = None) -> None:
        self._general = wordfreq.get_frequency_dict(language.code)
        self._domain = domain or {}
        letters = set(language.alphabet)
        commonest = dict.fromkeys([*islice(self._general, COMMON), *self._domain])
        self.common = [word for word in commonest if letters.issuperset(word.replace("'", ""))]

    def __contains__(self, word: str) -> bool:
        return plain(word) in self._general or plain(word) in self._domain

    def log_share(self, word: str) -> float:
        """The logarithm of the word's share of all text."""
        word = plain(word)
        share = max(self._general.get(word, UNSEEN), self._domain.get(word, 0))
        if "-" not in word:
            return log(share)
        rarest_part = min(map(self.log_share, word.split("-")))  # wordfreq counts only the parts
        return max(log(share), rarest_part - _COMPOUND_DISCOUNT)
