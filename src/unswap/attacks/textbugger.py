"""TextBugger (Li et al. 2019, "Generating Adversarial Text Against Real-world Applications"), black-box.

Departures from TextAttack's recipe: an invisible character is among the edits; a split word counts as one changed
word and renumbers nothing; the similarity floor is calibrated for all-MiniLM-L6-v2.
Unlike TextDefender's variant, it keeps its character edits under every threat.
"""

from dataclasses import dataclass

from unswap.engine import Search
from unswap.lexicon.typos import bugs, homoglyphs, invisible
from unswap.search.candidates import neighbors
from unswap.search.greedy import climb, rank, usable
from unswap.search.state import Case
from unswap.threats.constraints import Limits
from unswap.threats.threat import Similarity


@dataclass(frozen=True, kw_only=True)
class TextBugger:
    """Rank words by deleting them, then try typos, look-alike letters and near neighbours."""

    name: str = "textbugger"
    limits: Limits = Limits(similarity=Similarity(threshold=0.73, window=None, against_original=True))
    candidates: int = 5

    def search(self, case: Case) -> Search[None]:
        near = yield from neighbors(case, case.rules.positions, case.arena.threat.candidates or self.candidates)
        for position, words in near.items():
            word = case.text.original(position)
            words[:0] = bugs(word, case.rng) + invisible(word, case.rng) + homoglyphs(word)
        options = usable(case.rules, near)
        yield from climb(case, (yield from rank(case, options, "")), options)
