"""TextFooler (Jin et al. 2020, "Is BERT Really Robust?"), as TextAttack's recipe defines it.

Departures: all-MiniLM-L6-v2 is the sentence encoder; parts of speech come from a word list, not a tagger; and as
candidates are scored most similar first, the first win is the one that the recipe would pick, so the rest are skipped.
"""

from dataclasses import dataclass

from unswap.engine import Search
from unswap.lexicon.words import TEXTFOOLER_STOP_WORDS
from unswap.search.candidates import neighbors
from unswap.search.greedy import climb, rank, usable
from unswap.search.state import Case
from unswap.threats.constraints import Limits
from unswap.threats.rules import Rules
from unswap.threats.threat import WINDOW_SIMILARITY


@dataclass(frozen=True, kw_only=True)
class TextFooler:
    """Rank words by deleting them, then swap each for a neighbour in the lexicon."""

    name: str = "textfooler"
    limits: Limits = Limits(stop_words=TEXTFOOLER_STOP_WORDS, same_class=True, similarity=WINDOW_SIMILARITY)
    candidates: int = 50
    min_cosine: float = 0.5

    def search(self, case: Case) -> Search[None]:
        options = yield from self.options(case)
        yield from climb(case, (yield from rank(case, options, "")), options)

    def options(self, case: Case, rules: Rules | None = None) -> Search[dict[int, list[str]]]:
        """Under `rules`, or else under the case's own."""
        rules = rules or case.rules
        return usable(rules, (yield from neighbors(case, rules.positions, self.candidates, self.min_cosine)))
