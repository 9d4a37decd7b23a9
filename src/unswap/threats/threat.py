"""What an attacker may do to a text."""

from dataclasses import dataclass
from math import ceil

from unswap.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Similarity:
    """A floor on the cosine between sentence embeddings of a text before and after an edit."""

    threshold: float
    window: int | None = 15  # words around the edit, and texts shorter than that are exempt; None for the whole text
    against_original: bool = False  # in place of the text as it was just before this edit


# Passes 95% of real TextFooler edits under all-MiniLM-L6-v2; see benchmarks/calibrate_similarity.py.
WINDOW_SIMILARITY = Similarity(threshold=0.81)


@dataclass(frozen=True, kw_only=True)
class Threat:
    """Limits that hold for every attack, on top of each attack's own."""

    name: str = "custom"
    max_changed: float | None = None  # share of a text's words, rounded up
    candidates: int | None = None  # replacements for a word, for attacks whose own number is lower
    queries_per_word: int | None = None
    similarity: Similarity | None = None
    natural: bool = False  # only edits that a reader takes to mean the same
    protected: frozenset[str] = frozenset()  # words that are never edited, in any letter case

    def __post_init__(self) -> None:
        if self.max_changed is not None and not 0 < self.max_changed <= 1:
            raise InputError(f"--max-changed (max_changed=) is a share above 0 and up to 1, not {self.max_changed}.")


def word_cap(words: int, *shares: float | None) -> int:
    """How many of a text's words may change under the tightest of `shares`."""
    return min([words, *(ceil(round(share * words, 9)) for share in shares if share is not None)])


THREATS = {
    name: Threat(
        name=name, max_changed=0.2, candidates=50, queries_per_word=50, similarity=WINDOW_SIMILARITY, natural=natural
    )
    for name, natural in (("natural", True), ("constrained", False))
} | {"stock": Threat(name="stock")}
