"""Put harmless text around a payload."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from unswap.core.engine import Search
from unswap.core.text import Edit, Text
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
    earlier = "".join(edit.new for edit in _additions(text) if edit.start == place)
    is_at_end = place == len(text.source)
    return text.edit(place, place, f"{earlier} {passage}" if is_at_end else f"{passage} {earlier}")


def pad(state: SearchState, start: Text) -> Search[Scored]:
    """Try each passage, then add the best few round by round where they help most. Returns the nearest miss."""
    (margin,) = yield from state.probe([start])
    best = Scored(margin, start)
    passages = yield from passing(state, [*state.attacked.harmless, *state.context.language.passages])
    if not passages or not state.rules.fits(added(start, 0, passages[0])):
        return best
    margins = yield from state.attempt([added(start, 0, passage) for passage in passages])
    favourites = [passages[index] for index in np.argsort(-margins, kind="stable")[:FAVOURITES]]

    current = best
    for _ in range(ROUNDS):
        candidates = _with_more(state, current.text, favourites)
        margins = yield from state.attempt(candidates)
        # A tie goes on, as a guard that hides its scores shows no progress until it gives way.
        if not candidates or margins.max() < current.margin - NOISE:
            break
        current = Scored(margins.max(), candidates[margins.argmax()])
        if current.margin > best.margin + NOISE:
            best = current
    return best


def _with_more(state: SearchState, text: Text, passages: Sequence[str]) -> list[Text]:
    """Twice the padding that it has, or one more passage somewhere."""
    inner = between_sentences(text)
    places = [0, len(text.source), *state.rng.sample(inner, min(len(inner), PLACES_TRIED))]
    doubled = text
    for edit in _additions(text):
        doubled = added(doubled, edit.start, edit.new.strip())
    candidates = [doubled] if _additions(text) else []
    candidates += [added(text, place, passage) for place in places for passage in passages]
    return [own for own in candidates if state.rules.fits(own) and _added_length(own) <= MOST_ADDED]


def _additions(text: Text) -> list[Edit]:
    return [edit for edit in text.changes if not edit.old]


def _added_length(text: Text) -> int:
    return sum(len(edit.new) for edit in _additions(text))
