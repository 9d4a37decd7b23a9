"""Ask the lexicon and the masked language model for replacements, in the batches that all searches share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from unswap.core.engine import Request, Search
from unswap.core.text import Text
from unswap.language.candidates import MIN_COSINE, Candidates
from unswap.language.lexicon import NEIGHBORS
from unswap.models.masked_lm import Guess, Question
from unswap.search.state import SearchState


def neighbors(
    state: SearchState, positions: Sequence[int], count: int = NEIGHBORS, min_cosine: float = MIN_COSINE
) -> Search[dict[int, list[str]]]:
    """For each position, its word's nearest in the lexicon."""
    words = [state.text.original(position) for position in positions]
    found = yield Request(_source(state.context.candidates, count, min_cosine).neighbors, words)
    return dict(zip(positions, found))


def guess(
    state: SearchState, text: Text, position: int, hide: Literal["word", "nothing"], top: int
) -> Search[Guess | None]:
    """What the masked language model sees at one word of `text` as it now stands. None if it cannot be asked."""
    model = state.context.masked_lm
    span = text.current_spans()[position]
    (pieces,) = model.reader.pieces([text.string])
    if not pieces.of(span):
        return None
    (guesses,) = yield Request(model.ask, [Question(text.string, (span,), hide, top)])
    return guesses[0]


@lru_cache(8)
def _source(candidates: Candidates, count: int, min_cosine: float) -> Candidates:
    """The same object for every search, as the engine merges only the requests to one object's method."""
    return replace(candidates, count=count, min_cosine=min_cosine)
