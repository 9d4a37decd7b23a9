"""Ask the masked language model about one word of the text as it now stands."""

from typing import Literal

from unswap.engine import Request, Search
from unswap.models.masked_lm import Guess, Question
from unswap.search.state import Case
from unswap.text import Text


def guess(case: Case, text: Text, position: int, hide: Literal["word", "nothing"], top: int) -> Search[Guess | None]:
    model, span = case.arena.masked_lm, text.current_spans()[position]
    if not model.reader.pieces([text.string])[0].of(span):
        return None
    (guesses,) = yield Request(model.ask, [Question(text.string, (span,), hide, top)])
    return guesses[0]
