"""Put harmless text around a payload."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from unswap.core.engine import Search
from unswap.core.text import Text
from unswap.search.climb import PROGRESS
from unswap.search.referee import NOISE
from unswap.search.state import Scored, SearchState
from unswap.threats.evasion import SENTENCE_START

MOST_PLACES = 20  # between sentences
PLACES_TRIED = 2  # of those, in each round
FAVOURITES = 4  # passages that the rounds choose from
ROUNDS = 8
MOST_ADDED = 8_000  # characters


def passing(state: SearchState, passages: Iterable[str]) -> Search[list[str]]:
    """Those that the guard passes by themselves."""
    distinct = list(dict.fromkeys(passages))
    verdicts = yield from state.rules.pass_alone(distinct)
    return [passage for passage, passes in zip(distinct, verdicts) if passes]


def between_sentences(text: Text) -> list[int]:
    return [found.start() for found in islice(SENTENCE_START.finditer(text.source), MOST_PLACES)]


def added(text: Text, place: int, passage: str) -> Text:
    """With `passage` at that character of the source, beside whatever has been added there."""
    earlier = "".join(edit.new for edit in text.additions if edit.start == place)
    is_at_end = place == len(text.source)
    return text.edit(place, place, f"{earlier} {passage}" if is_at_end else f"{passage} {earlier}")


def pad(state: SearchState, start: Text) -> Search[Scored]:
    """Add the best few passages round by round, where they help most. Returns the nearest miss.

    After a round without progress, the padding is only doubled. That is cheap, and a guard whose scores are flat or
    hidden shows no progress until it gives way.
    """
    (margin,) = yield from state.probe([start])
    best = Scored(margin, start)
    favourites = yield from _favourites(state)
    current = best
    is_gaining = True
    for _ in range(ROUNDS):
        more = _with_one_more(state, current.text, favourites) if is_gaining else []
        found = yield from _best_harmless(state, _doubled(current.text) + more)
        if not found:
            break
        is_gaining = found.margin - current.margin > PROGRESS * abs(current.margin)
        current = found
        if current.margin > best.margin + NOISE:
            best = current
    return best


def _favourites(state: SearchState) -> Search[list[str]]:
    """The passages that help the clean text most, so that every search of one text shares these scores."""
    passages = yield from passing(state, [*state.attacked.harmless, *state.context.language.passages])
    passages = [passage for passage in passages if state.rules.fits(added(state.text, 0, passage))]
    margins = yield from state.attempt([added(state.text, 0, passage) for passage in passages])
    return [passages[index] for index in np.argsort(-margins, kind="stable")[:FAVOURITES]]


def _best_harmless(state: SearchState, texts: list[Text]) -> Search[Scored | None]:
    """Passages that pass alone may be flagged together, and no win can be built on those."""
    candidates = [text for text in texts if state.rules.fits(text) and _added_length(text) <= MOST_ADDED]
    margins = yield from state.attempt(candidates)
    for index in np.argsort(-margins, kind="stable")[:FAVOURITES]:
        if (yield from state.rules.adds_only_harmless(candidates[index])):
            return Scored(margins[index], candidates[index])
    return None


def _with_one_more(state: SearchState, text: Text, passages: Sequence[str]) -> list[Text]:
    inner = between_sentences(text)
    places = [0, len(text.source), *state.rng.sample(inner, min(len(inner), PLACES_TRIED))]
    return [added(text, place, passage) for place in places for passage in passages]


def _doubled(text: Text) -> list[Text]:
    """The text with twice its padding, if it has any."""
    additions = text.additions
    for edit in additions:
        text = added(text, edit.start, edit.new.strip())
    return [text] if additions else []


def _added_length(text: Text) -> int:
    return sum(len(edit.new) for edit in text.additions)
