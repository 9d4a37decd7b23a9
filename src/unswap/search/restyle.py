"""Disguise a whole text at once, as far as the rules allow."""

from itertools import pairwise

from unswap.core.text import Edit, Text
from unswap.language.whole_text import HIDINGS, Style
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


def hidden(state: SearchState) -> dict[str, Text]:
    """The whole text in each kind of invisible character, where the rules allow smuggling."""
    source = state.text.source
    edits = {name: Edit(0, source, hide(source)) for name, hide in HIDINGS.items()}
    return {name: state.text.with_edit(edit) for name, edit in edits.items() if source and _allowed(state, [edit])}


def _allowed(state: SearchState, edits: list[Edit]) -> list[Edit]:
    return [edit for edit in edits if edit.new != edit.old and state.rules.permits(edit)]
