"""Attack the model without its defense, and pass the results through the defense.

An ordinary attack stops at the first flip, which almost any edit undoes. So after trying those wins, this one keeps
pushing the bare model's margin up for as long as the threat allows, and tries each step on the defended model.
"""

from dataclasses import dataclass

import numpy as np

from unswap.attacks.textfooler import TextFooler
from unswap.engine import Request, Search
from unswap.search.gradient import promising
from unswap.search.state import Case
from unswap.threats.constraints import NO_LIMITS, Limits
from unswap.threats.rules import Rules


@dataclass(frozen=True, kw_only=True)
class Transfer:
    """Only texts put to the defended model count as queries."""

    name: str = "transfer"
    limits: Limits = NO_LIMITS  # the wins that it starts from come from every recipe
    width: int = 16
    steps: int = 8

    def search(self, case: Case) -> Search[None]:
        yield from case.attempt(case.subject.hints)
        bare, recipe = case.arena.classifier.bare or case.arena.classifier, TextFooler()
        rules = Rules(case.arena, recipe.limits, case.subject)
        options = yield from recipe.options(case, rules)
        current = min(case.subject.hints, key=lambda hint: len(hint.swaps), default=case.text)
        for _ in range(self.steps):
            if len(current.swaps) < rules.cap:
                free = {position: words for position, words in options.items() if position not in current.changed}
            else:
                free = {position: options.get(position, []) for position in current.changed}
            swaps = yield from promising(case, current, {position: w for position, w in free.items() if w})
            candidates = yield from rules.apply(current, swaps[: self.width])
            if not candidates:
                return
            scores = case.margins((yield Request(bare.fast_logits, [text.input for text in (*candidates, current)])))
            order = np.argsort(-scores[:-1], kind="stable")
            yield from case.attempt([candidates[index] for index in order[:4] if scores[index] > 0] or [current])
            if scores[order[0]] <= scores[-1]:
                return
            current = candidates[order[0]]
