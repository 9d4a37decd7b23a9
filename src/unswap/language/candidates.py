"""What may replace a word, whatever its context. Attacks, training and fitting all draw from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from unswap.core.text import match_case
from unswap.errors import InputError
from unswap.language import typos
from unswap.language.language import Language
from unswap.language.lexicon import NEIGHBORS, Lexicon

MIN_COSINE = 0.5  # TextFooler's


@dataclass(frozen=True)
class Candidates:
    """Every replacement comes in the letter case of the word that it replaces."""

    language: Language
    lexicon: Lexicon
    count: int = NEIGHBORS  # of a word's neighbours
    min_cosine: float = MIN_COSINE

    def __post_init__(self) -> None:
        if self.count > NEIGHBORS:
            raise InputError(f"A lexicon gives a word at most {NEIGHBORS} candidates, not {self.count}.")

    def neighbors(self, words: Sequence[str]) -> list[list[str]]:
        """Each word's nearest in the lexicon, nearest first. Many words at once cost far less than one at a time."""
        return [
            [match_case(other, word) for other, cosine in near[: self.count] if cosine >= self.min_cosine]
            for word, near in zip(words, self.lexicon.neighbors(words))
        ]

    def neighbors_in_class(self, words: Sequence[str]) -> list[list[str]]:
        """Only those that can be the word's part of speech."""
        thesaurus = self.language.thesaurus
        return [
            [other for other in near if thesaurus.same_class(word, other)]
            for word, near in zip(words, self.neighbors(words))
        ]

    def synonyms(self, word: str) -> list[str]:
        """From the thesaurus, in every sense."""
        return [match_case(other, word) for other in self.language.thesaurus.synonyms(word)]

    def slips(self, word: str, rng: Random) -> list[str]:
        """A swapped pair, a changed letter, a missing one and an added one."""
        return typos.slips(word, rng, self.language.alphabet)
