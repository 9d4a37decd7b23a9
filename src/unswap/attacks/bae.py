"""BAE-R (Garg and Ramakrishnan 2020, "BERT-based Adversarial Examples for Text Classification").

Departures from TextAttack's recipe: word fragments are not candidates; replacements keep the letter case; and the
similarity floor is TextFooler's, since the recipe's own was derived for another measure than it is applied to.
"""

from dataclasses import dataclass, replace
from functools import partial

from unswap.engine import Search
from unswap.search.greedy import climb, rank
from unswap.search.masked import guess
from unswap.search.state import Case
from unswap.text import Text, match_case
from unswap.threats.constraints import Limits
from unswap.threats.threat import WINDOW_SIMILARITY

_LIMITS = Limits(same_class=True, similarity=replace(WINDOW_SIMILARITY, against_original=True))


@dataclass(frozen=True, kw_only=True)
class BAE:
    """Rank words by deleting them, then mask each and try what the language model fills in."""

    name: str = "bae"
    limits: Limits = _LIMITS
    candidates: int = 50

    def search(self, case: Case) -> Search[None]:
        yield from climb(case, (yield from rank(case, case.rules.positions, "")), partial(self._fills, case))

    def _fills(self, case: Case, text: Text, position: int) -> Search[list[str]]:
        found = yield from guess(case, text, position, "word", 2 * self.candidates)
        words = filter(None, map(case.arena.masked_lm.word, found.tokens[0].tolist() if found else []))
        return [match_case(w, text.original(position)) for w in list(words)[: self.candidates] if not w.isdigit()]
