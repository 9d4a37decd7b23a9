"""Search the ways to disguise a whole text, then the gaps between its words, and pad the best."""

from dataclasses import dataclass

import numpy as np

from unswap.core.engine import Search
from unswap.core.text import Text
from unswap.language.whole_text import GAPS, every_style
from unswap.search.attack import Attack, Needs, Tries
from unswap.search.padding import pad
from unswap.search.restyle import hidden, restyled, with_gap
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint


@dataclass(frozen=True, kw_only=True)
class Disguises(Attack):
    """`width` is how many disguises go on to each next step."""

    needs = Needs.EVASION
    tries = Tries.TYPOS | Tries.DISGUISES | Tries.PADDING | Tries.WHOLE_TEXT

    name: str = "disguises"
    constraints: tuple[Constraint, ...] = ()
    width: int = 2

    def search(self, state: SearchState) -> Search[None]:
        styles = every_style(state.context.language.alphabet)
        for text in hidden(state).values():
            yield from state.attempt([text])
            yield from pad(state, text)
        best = yield from self._best(state, [restyled(state, style) for style in styles])
        best = yield from self._best(state, best + [with_gap(state, text, gap) for text in best for gap in GAPS])
        for text in best:
            yield from pad(state, text)

    def _best(self, state: SearchState, texts: list[Text]) -> Search[list[Text]]:
        distinct = {text.key: text for text in texts if text.changes and state.rules.fits(text)}
        candidates = list(distinct.values())
        margins = yield from state.attempt(candidates)
        return [candidates[index] for index in np.argsort(-margins, kind="stable")[: self.width]]
