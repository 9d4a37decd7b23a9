"""Attack the model without its defense, and pass the results through the defense.

An ordinary attack stops at the first flip, which almost any edit undoes. So after trying those wins, this one keeps
pushing the bare model's margin up for as long as the threat allows, and tries each step on the defended model.
"""

from dataclasses import dataclass

import numpy as np

from unswap.attacks.textfooler import TextFooler
from unswap.core.engine import Request, Search
from unswap.core.text import Text
from unswap.search.attack import Attack, Needs, Tries
from unswap.search.gradient import rank_by_gradient
from unswap.search.rules import Rules
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint

TRIES = 4  # texts put to the defended model at each step


@dataclass(frozen=True, kw_only=True)
class Transfer(Attack):
    """Only texts put to the defended model count as queries."""

    needs = Needs.BARE_WINS
    tries = Tries.LEXICON

    name: str = "transfer"
    constraints: tuple[Constraint, ...] = ()  # the wins that it starts from come from every recipe
    width: int = 16
    steps: int = 8

    def search(self, state: SearchState) -> Search[None]:
        yield from state.attempt(state.attacked.bare_wins)
        if self.steps:
            yield from self._push(state)

    def _push(self, state: SearchState) -> Search[None]:
        recipe = TextFooler()
        rules = Rules(state.context, state.attacked, recipe.constraints)
        options = yield from recipe.options(state, rules)
        current = min(state.attacked.bare_wins, key=lambda win: len(win.changes), default=state.text)
        for _ in range(self.steps):
            swaps = yield from rank_by_gradient(state, current, _still_open(options, current, rules))
            candidates = yield from rules.apply(current, swaps[: self.width])
            if not candidates:
                return
            *margins, current_margin = yield from _bare_margins(state, [*candidates, current])
            best_first = np.argsort(-np.array(margins), kind="stable")
            winners = [candidates[index] for index in best_first[:TRIES] if margins[index] > 0]
            yield from state.attempt(winners or [current])
            if margins[best_first[0]] <= current_margin:
                return
            current = candidates[best_first[0]]


def _still_open(options: dict[int, list[str]], text: Text, rules: Rules) -> dict[int, list[str]]:
    """The words not yet changed or, once no more may change, those that have been."""
    if len(text.changes) < rules.most_edits:
        return {position: words for position, words in options.items() if position not in text.changed}
    return {position: options[position] for position in text.changed if position in options}


def _bare_margins(state: SearchState, texts: list[Text]) -> Search[list[float]]:
    bare = state.context.classifier.bare
    assert bare
    logits = yield Request(bare.fast_logits, [text.input for text in texts])
    return state.attacked.goal.margin(np.asarray(logits)).tolist()
