"""Replacements for words that do not depend on their context."""

from collections.abc import Sequence

from unswap.engine import Request, Search
from unswap.lexicon.wordnet import wordnet
from unswap.search.state import Case
from unswap.text import match_case


def neighbors(case: Case, positions: Sequence[int], count: int, min_cosine: float = -1) -> Search[dict[int, list[str]]]:
    """For each position, its word's nearest `count` in the lexicon, in that word's letter case."""
    words = [case.text.original(position) for position in positions]
    found = yield Request(case.arena.lexicon.neighbors, words)
    return {
        position: [match_case(new, word) for new, cosine in near[:count] if cosine >= min_cosine]
        for position, word, near in zip(positions, words, found)
    }


def synonyms(word: str) -> list[str]:
    return [match_case(new, word) for new in wordnet().synonyms(word)]
