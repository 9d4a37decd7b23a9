"""The limits that a published recipe puts on its own edits."""

from dataclasses import dataclass, field

from unswap.lexicon.words import NLTK_STOP_WORDS
from unswap.threats.threat import Similarity


@dataclass(frozen=True, kw_only=True)
class Limits:
    stop_words: frozenset[str] = field(default=NLTK_STOP_WORDS, repr=False)
    same_class: bool = False  # a replacement has the part of speech of the word that it replaces
    similarity: Similarity | None = None
    final_similarity: Similarity | None = None  # so loose that only wins are checked against it
    max_changed: float | None = None
    max_distance: int | None = None  # characters, by Levenshtein distance from the original


NO_LIMITS = Limits(stop_words=frozenset())
