"""The constraints that threats and published recipes are made of."""

from collections.abc import Collection
from dataclasses import dataclass
from math import ceil

from rapidfuzz.distance import Levenshtein

from unswap.core.text import Text, plain
from unswap.errors import InputError
from unswap.language.language import Language
from unswap.language.lexicon import Lexicon
from unswap.threats.constraint import Constraint, EditTest


@dataclass(frozen=True)
class MaxChanged(Constraint):
    """At most this share of a text's words, rounded up."""

    share: float

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1:
            raise InputError(f"--max-changed is a share above 0 and up to 1, not {self.share}.")

    def most_edits(self, text: Text) -> int:
        return ceil(round(self.share * len(text), 9))  # 0.2 * 15 is a hair over 3


@dataclass(frozen=True)
class MaxDistance(Constraint):
    """At most this many characters in all, by Levenshtein distance."""

    characters: int

    def fits(self, edited: Text) -> bool:
        return sum(Levenshtein.distance(edit.old, edit.new) for edit in edited.changes) <= self.characters


@dataclass(frozen=True)
class KeepStopWords(Constraint):
    """Those of the language's list of this name, or of all its lists if it has none so named."""

    stop_list: str = "nltk"

    def frozen_words(self, text: Text, language: Language) -> Collection[int]:
        return _positions_of(language.stop_lists.get(self.stop_list, language.stop_words), text)


@dataclass(frozen=True)
class KeepWords(Constraint):
    """In any letter case."""

    words: tuple[str, ...]

    def frozen_words(self, text: Text, language: Language) -> Collection[int]:
        return _positions_of(set(map(plain, self.words)), text)


@dataclass(frozen=True)
class SameClass(Constraint):
    """A replacement has the part of speech of the word that it replaces."""

    def edit_test(self, text: Text, language: Language, lexicon: Lexicon) -> EditTest:
        return lambda edit: language.thesaurus.same_class(edit.old, edit.new)


@dataclass(frozen=True, kw_only=True)
class Similarity(Constraint):
    """A floor on the cosine between sentence embeddings of a text before and after an edit.

    It needs the sentence encoder, so `Rules` applies it, in batches.
    """

    threshold: float
    window: int | None = 15  # words around the edit, and texts shorter than that are exempt; None for the whole text
    against_original: bool = False  # in place of the text as it was just before this edit
    only_wins: bool = False  # for a floor so loose that checking every candidate would be wasted


# Passes 95% of real TextFooler edits under all-MiniLM-L6-v2; see benchmarks/calibrate_similarity.py.
WINDOW_SIMILARITY = Similarity(threshold=0.81)


def _positions_of(words: Collection[str], text: Text) -> list[int]:
    return [position for position, word in enumerate(text.words) if plain(word) in words] if words else []
