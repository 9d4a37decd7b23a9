"""Ask the lexicon and the masked language model for replacements, in the batches that all searches share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from random import Random
from typing import Literal, Self

from unswap.core.engine import Request, Search
from unswap.core.text import Edit, Text, match_case
from unswap.language.candidates import MIN_COSINE, Candidates
from unswap.language.lexicon import NEIGHBORS
from unswap.language.misspellings import Misspeller
from unswap.models.masked_lm import Guess, Question
from unswap.search.context import AttackContext
from unswap.search.state import SearchState

LIKELIEST = 20  # of the masked language model's tokens
SYNONYMS_A_ROUND = 16


def lexicon_neighbors(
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


def misspellings(state: SearchState, position: int, rounds: int) -> list[Edit]:
    """Random typos and disguises of one word, and the spaces beside it left out, as far as the rules allow."""
    text = state.text
    drawn = Misspeller(text.words[position], state.context.language.alphabet, state.rng).draw(rounds)
    start, end = text.spans[position]
    gaps = [Edit(at, " ", "") for at in (start - 1, end) if text.source[at : at + 1] == " "]
    words = state.rules.words(position, drawn)
    return [text.word_edit(position, word) for word in words] + list(filter(state.rules.permits, gaps))


def slips(state: SearchState, position: int, count: int) -> list[Edit]:
    """Up to `count` random slips of the keys in one word, as far as the rules allow."""
    drawn = Misspeller(state.text.words[position], state.context.language.alphabet, state.rng).slips(count)
    return [state.text.word_edit(position, word) for word in state.rules.words(position, drawn)]


def can_be_misspelt(state: SearchState, position: int) -> bool:
    drawn = Misspeller(state.text.words[position], state.context.language.alphabet, Random(0)).draw(1)
    return any(state.rules.words(position, [word]) for word in drawn)


@dataclass(frozen=True)
class SynonymPool:
    """Every synonym that the rules allow, from the lexicon, the thesaurus and the masked language model."""

    edits: dict[int, list[Edit]]  # by position
    rng: Random

    @classmethod
    def of(cls, state: SearchState) -> Search[Self]:
        text = state.text
        context = state.context
        positions = [at for at in state.rules.positions if not context.language.is_stop_word(text.words[at])]
        near = yield from lexicon_neighbors(state, positions)
        (likely,) = yield Request(context.masked_lm.likeliest_words, [(text, tuple(positions), LIKELIEST)])
        proposed = {}
        for position in positions:
            word = text.words[position]
            related = _related(word, likely[position], context)
            proposed[position] = near[position] + context.candidates.synonyms(word) + related
        edits = {}
        for position, words in (yield from state.rules.fitting(proposed)).items():
            edits[position] = [text.word_edit(position, word) for word in words]
        return cls(edits, state.rng)

    def draw(self, position: int, rounds: int) -> list[Edit]:
        edits = self.edits.get(position, [])
        return self.rng.sample(edits, min(len(edits), rounds * SYNONYMS_A_ROUND))


def _related(word: str, likely: Sequence[str], context: AttackContext) -> list[str]:
    """A language model proposes opposites as readily as synonyms."""
    language = context.language
    kept = [new for new in likely if not language.thesaurus.are_antonyms(word, new) and not language.is_stop_word(new)]
    return [match_case(new, word) for new in kept]


@lru_cache(8)
def _source(candidates: Candidates, count: int, min_cosine: float) -> Candidates:
    """The same object for every search, as the engine merges only the requests to one object's method."""
    return replace(candidates, count=count, min_cosine=min_cosine)
