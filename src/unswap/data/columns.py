"""Take the text and the label out of a row."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from unswap.core.text import Input
from unswap.data.cells import as_text
from unswap.data.nested import ABSENT, Row, field
from unswap.errors import InputError, excerpt

__all__ = ["Columns", "Row", "as_text"]

_MARKS = re.compile(r"\[\[([^\[\]]*)\]\]")
_MARKED_PAIR = re.compile(r"\[{4}\w+\]{4}: (.*?)(?:<SPLIT>|\n)\[{4}\w+\]{4}: (.*)", re.DOTALL)


@dataclass(frozen=True)
class Columns:
    text: str
    pair: str | None = None
    labels: tuple[str, ...] = ()  # one column, or a column of yes or no for each label
    marked: bool = False  # TextAttack's log wraps changed words in [[ ]]

    @property
    def label(self) -> str | None:
        """The first column of labels, or None if there are no labels."""
        return self.labels[0] if self.labels else None

    def input(self, row: Row) -> Input:
        text = _text_at(row, self.text)
        if self.pair:
            return text, _text_at(row, self.pair)
        if not self.marked:
            return text
        pair = _MARKED_PAIR.fullmatch(text)
        return (_unmarked(pair[1]), _unmarked(pair[2])) if pair else _unmarked(text)

    def label_in(self, row: Row) -> Any:
        """The row's label as it was saved. None if it has none, or a column for each."""
        value = field(row, self.labels[0]) if len(self.labels) == 1 else None
        return None if value is ABSENT else value

    def __str__(self) -> str:
        text = f"text from {self.text!r}" + (f" and {self.pair!r}" if self.pair else "")
        if len(self.labels) > 1:
            return f"{text}, a label from each of {', '.join(map(repr, self.labels))}"
        return text + (f", labels from {self.label!r}" if self.label else "")


def _text_at(row: Row, path: str) -> str:
    value = field(row, path)
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        raise InputError(f"{path!r} holds {excerpt(value)}, which is not UTF-8. Name its --encoding.")
    if isinstance(value, list | tuple | Mapping) and value:
        inner = next(iter(value)) if isinstance(value, Mapping) else -1
        raise InputError(
            f"{path!r} holds {len(value)} values, not one text: {excerpt(value)}. Join them, or pick one with "
            f"--text-column, as in '{path}.{inner}'."
        )
    return "" if value is ABSENT or isinstance(value, list | tuple | Mapping) else as_text(value)


def _unmarked(text: str) -> str:
    return _MARKS.sub(r"\1", text).replace("<SPLIT>", "\n")
