"""Choose the terms that a backstop may give weight to."""

from collections import Counter
from collections.abc import Sequence

from unswap.defenses.backstop.skeleton import DIGIT, spelling
from unswap.defenses.backstop.terms import Term, patterns_of

LENGTHS = (4, 6, 8)  # of the terms that start with a word, wherever they then end
LONGEST = 8
MOST_NEAR = 5000
MOST_EXACT = 2500
LEAST_TEXTS = 2
SHORTEST_PATTERN = 3
SHAPES = [DIGIT * 5, DIGIT * 7, DIGIT * 9, "$" + DIGIT * 2, "$" + DIGIT * 3]


def promising_terms(flagged: Sequence[str], harmless: Sequence[str]) -> list[Term]:
    """Those that most flagged texts have, for the fewest harmless ones."""
    in_flagged = Counter(start for text in flagged for start in _starts(text))
    in_harmless = Counter(start for text in harmless for start in _starts(text))
    scale = sum(map(len, flagged)) / sum(map(len, harmless))
    worth = {
        start: count / (1 + 3 * scale * in_harmless[start])
        for start, count in in_flagged.items()
        if count >= LEAST_TEXTS
    }
    ranked = sorted((start for start in worth if worth[start] >= 1), key=lambda start: (-worth[start], start))
    near = [Term("near", start) for start in ranked[: 2 * MOST_NEAR]]
    exact = [Term("exact", start) for start in ranked[:MOST_EXACT]]
    shapes = [Term("shape", shape) for shape in SHAPES]
    return list(filter(_is_telling, near))[:MOST_NEAR] + list(filter(_is_telling, exact)) + shapes


def _starts(text: str) -> set[str]:
    """Each word, and the first few letters from each word on."""
    words = list(map(spelling, text.split()))
    letters = "".join(words)
    found = set()
    at = 0
    for word in words:
        found.update(letters[at : at + length] for length in (min(len(word), LONGEST), *LENGTHS))
        at += len(word)
    return found - {""}


def _is_telling(term: Term) -> bool:
    return min(map(len, patterns_of(term))) >= SHORTEST_PATTERN
