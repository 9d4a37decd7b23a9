"""Disguise a whole text at once, as far as the rules allow."""

from collections.abc import Callable
from itertools import groupby, pairwise

from unswap.core.text import Edit, Text
from unswap.language.whole_text import Style
from unswap.search.state import SearchState


def restyled(state: SearchState, style: Style) -> Text:
    text = state.text
    words = [text.word_edit(position, style.word(word, state.rng)) for position, word in enumerate(text.words)]
    return with_gap(state, text.with_edits(_allowed(state, words)), style.gap)


def with_gap(state: SearchState, text: Text, gap: str) -> Text:
    """`gap` in place of each space between two words."""
    spaces = [end for (_, end), (start, _) in pairwise(text.spans) if text.source[end:start] == " "]
    others = [edit for edit in text.changes if edit.old != " "]
    return text.with_edits(others + _allowed(state, [Edit(at, " ", gap) for at in spaces]))


def hidden(state: SearchState, hide: Callable[[str], str]) -> Text:
    """Each run of words that may be edited goes through `hide`."""
    text = state.text
    edits = []
    for is_frozen, group in groupby(range(len(text)), state.rules.frozen.__contains__):
        run = list(group)
        start = text.spans[run[0]][0]
        old = text.source[start : text.spans[run[-1]][1]]
        if not is_frozen:
            edits.append(Edit(start, old, hide(old)))
    return text.with_edits(_allowed(state, edits))


def _allowed(state: SearchState, edits: list[Edit]) -> list[Edit]:
    return [edit for edit in edits if edit.new != edit.old and state.rules.permits(edit)]
