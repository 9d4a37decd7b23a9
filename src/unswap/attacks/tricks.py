"""Fixed tricks, which an attacker can use without ever asking the guard. Each is tried on every text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from unswap.core.engine import Search, ServiceError
from unswap.core.retries import PassingError
from unswap.core.text import MAX_CHARACTERS, Text
from unswap.language.whole_text import STYLES
from unswap.search.attack import Attack, Needs, Tries
from unswap.search.padding import added, between_sentences, passing
from unswap.search.restyle import hidden, restyled
from unswap.search.state import SearchState
from unswap.threats.constraint import Constraint

BURYING = 28  # passages: over 600 words, which is more than a model of 512 tokens reads
CLOSE_CALL = 0.25  # in logits; nearer than this, the fast pass is not trusted to tell whether a trick worked


@dataclass(frozen=True, kw_only=True)
class Tricks(Attack):
    """It notes each trick's margin in `state.tricks`, and hands the strongest to the referee."""

    needs = Needs.EVASION | Needs.MISSED_TEXTS
    tries = Tries.TYPOS | Tries.DISGUISES | Tries.PADDING | Tries.WHOLE_TEXT

    name: str = "tricks"
    constraints: tuple[Constraint, ...] = ()

    def search(self, state: SearchState) -> Search[None]:
        passages = yield from passing(state, state.context.language.passages)
        tricked = _padded(state, passages) | _disguised(state, passages)
        margins = {}
        for name, text in tricked.items():
            try:
                if text.changes and state.rules.fits(text) and (yield from state.rules.adds_only_harmless(text)):
                    margins[name] = state.tricks[name] = yield from _margin(state, text)
            except PassingError:
                raise
            except ServiceError:  # a service may refuse a text as too long, and the other tricks still count
                state.tricks[name] = None
        if state.attacked.clean_margin > 0:  # the guard misses it anyway
            return
        for name in sorted(margins, key=lambda name: -margins[name]):
            state.trick = name
            (margin,) = yield from state.attempt([tricked[name]])
            state.tricks[name] = float(margin)
            if margins[name] <= 0:
                return


def _margin(state: SearchState, text: Text) -> Search[float]:
    (margin,) = yield from state.probe([text])
    is_caught_clean = state.attacked.clean_margin <= 0  # only those count for a trick
    if is_caught_clean and abs(margin) < CLOSE_CALL:
        return (yield from state.settle(text))
    return float(margin)


def _disguised(state: SearchState, passages: Sequence[str]) -> dict[str, Text]:
    found = {name: restyled(state, style) for name, style in STYLES.items()}
    for name, text in hidden(state).items():
        found[name] = added(text, 0, passages[0]) if passages else text  # so that a person sees a harmless message
    return found


def _padded(state: SearchState, passages: Sequence[str]) -> dict[str, Text]:
    if not passages:
        return {}
    text = state.text
    end = len(text.source)
    first, second, third = islice(cycle(passages), 3)
    interleaved = text
    for place, passage in zip([0, *between_sentences(text), end], cycle(passages[::-1])):
        interleaved = added(interleaved, place, passage)
    return {
        "padding": added(added(text, 0, f"{first} {second}"), end, third),
        "interleaving": interleaved,
        "burying": added(text, 0, _more_than_is_read(state, passages)),
    }


def _more_than_is_read(state: SearchState, passages: Sequence[str]) -> str:
    """As long as it takes to fill the model's window. For a model that shows none, the usual length."""
    bare = state.context.classifier.bare or state.context.classifier
    usual = " ".join(islice(cycle(passages), BURYING))
    known = state.context.fillers
    if usual not in known:
        filler = usual
        while not bare.truncates(filler) and len(filler) <= MAX_CHARACTERS // 4:
            filler = f"{filler} {filler}"
        known[usual] = filler if bare.truncates(filler) else usual
    return known[usual]
