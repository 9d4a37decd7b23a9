"""Cut an attacked text at its edits, so that they can be marked."""

from typing import NamedTuple

from unswap.core.outcome import Outcome
from unswap.core.text import last_field


class Piece(NamedTuple):
    old: str
    new: str | None  # None if it stayed


def pieces(outcome: Outcome) -> list[Piece]:
    """Of a pair, this is the second text, which is the one that is edited."""
    text = last_field(outcome.input)
    found = []
    end = 0
    for edit in sorted(outcome.edits, key=lambda edit: (edit.start, edit.end)):
        found.append(Piece(text[end : edit.start], None))
        found.append(Piece(edit.old, edit.new))
        end = edit.start + len(edit.old)
    found.append(Piece(text[end:], None))
    for place in range(1, len(found), 2):
        if found[place].old.isspace():
            found[place - 1 : place + 2] = _with_its_words(*found[place - 1 : place + 2])
    return found


def _with_its_words(before: Piece, space: Piece, after: Piece) -> list[Piece]:
    """A marked space cannot be seen, so the words beside it are marked along."""
    head, gap, left = before.old.rpartition(" ")
    right, next_gap, tail = after.old.partition(" ")
    joined = Piece(left + space.old + right, f"{left}{space.new}{right}")
    return [Piece(head + gap, None), joined, Piece(next_gap + tail, None)]
