"""Beside a win against the bare model, plant odd words for a repair to spend its few edits on."""

from dataclasses import dataclass

from unswap.core.engine import Search
from unswap.core.text import Swap
from unswap.search.attack import Attack, Needs, Tries
from unswap.search.proposals import lexicon_neighbors
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint


@dataclass(frozen=True, kw_only=True)
class Decoy(Attack):
    """Decoys are changed words like any others, so they count against the threat's cap."""

    needs = Needs.BARE_WINS
    tries = Tries.LEXICON

    name: str = "decoy"
    constraints: tuple[Constraint, ...] = ()  # the wins that it starts from come from every recipe
    decoys: int = 4
    width: int = 6

    def search(self, state: SearchState) -> Search[None]:
        odd = yield from self._odd_swaps(state)
        for current in state.attacked.bare_wins[:2]:
            for _ in range(self.decoys):
                free = [(position, word) for position, word in odd if position not in current.changed]
                swaps = state.rng.sample(free, min(self.width, len(free)))
                candidates = yield from state.rules.apply(current, swaps)
                if not candidates:
                    break
                margins = yield from state.attempt(candidates)
                current = candidates[margins.argmax()]

    def _odd_swaps(self, state: SearchState) -> Search[list[Swap]]:
        language = state.context.language
        content = [at for at in state.rules.positions if not language.is_stop_word(state.text.original(at))]
        near = yield from lexicon_neighbors(state, content)
        options = yield from state.rules.fitting(near)
        # Long words are rare, and rare words are what a language model finds suspect.
        return [(position, word) for position, words in options.items() for word in sorted(words, key=len)[-2:]]
