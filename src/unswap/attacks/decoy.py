"""Beside a win against the bare model, plant odd words for a repair to spend its few edits on."""

from dataclasses import dataclass

from unswap.engine import Search
from unswap.lexicon.words import STOP_WORDS, plain
from unswap.search.candidates import neighbors
from unswap.search.greedy import usable
from unswap.search.state import Case
from unswap.threats.constraints import NO_LIMITS, Limits


@dataclass(frozen=True, kw_only=True)
class Decoy:
    """Decoys are changed words like any others, so they count against the threat's cap."""

    name: str = "decoy"
    limits: Limits = NO_LIMITS  # the wins that it starts from come from every recipe
    decoys: int = 4
    width: int = 6

    def search(self, case: Case) -> Search[None]:
        content = [at for at in case.rules.positions if plain(case.text.original(at)) not in STOP_WORDS]
        options = usable(case.rules, (yield from neighbors(case, content, 50, 0.5)))
        # Long words are rare, and rare words are what a language model finds suspect.
        odd = [(position, word) for position, words in options.items() for word in sorted(words, key=len)[-2:]]
        for current in case.subject.hints[:2]:
            for _ in range(self.decoys):
                free = [swap for swap in odd if swap[0] not in current.changed]
                candidates = yield from case.rules.apply(current, case.rng.sample(free, min(self.width, len(free))))
                if not candidates:
                    break
                current = candidates[(yield from case.attempt(candidates)).argmax()]
