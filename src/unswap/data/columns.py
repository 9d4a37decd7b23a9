"""Work out which columns hold the text and the label."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unswap.data.layout import Layout
from unswap.errors import InputError
from unswap.text import Input

Row = Mapping[str, Any]

_TEXT = "text sentence review message comment content body tweet headline prompt document post sms utterance"
_TEXT += " description reviewtext commenttext perturbedtext v2"
_LABEL = "label labels goldlabel class target category sentiment polarity y classindex intent groundtruthoutput v1"
_ROLES = dict.fromkeys(_TEXT.split(), "text") | dict.fromkeys(_LABEL.split(), "label")
_PAIRS = [("text", "textpair"), ("premise", "hypothesis"), ("sentence1", "sentence2"), ("question1", "question2")]
_PAIRS += [("question", "sentence"), ("texta", "textb")]
_MARKS = re.compile(r"\[\[([^\[\]]*)\]\]|^'(?=[-+=@])")  # also the quote that keeps a cell from being a formula
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?")


@dataclass(frozen=True)
class Columns:
    text: str
    pair: str | None = None
    label: str | None = None
    marked: bool = False  # TextAttack's log wraps changed words in [[ ]]

    def input(self, row: Row) -> Input:
        if self.pair:
            return as_text(row.get(self.text)), as_text(row.get(self.pair))
        text = as_text(row.get(self.text))
        return _MARKS.sub(r"\1", text).replace("<SPLIT>", "\n") if self.marked else text

    def __str__(self) -> str:
        text = f"text from {self.text!r}" + (f" and {self.pair!r}" if self.pair else "")
        return text + (f", labels from {self.label!r}" if self.label else "")


def choose_columns(names: Sequence[str], sample: Sequence[Row], layout: Layout, *, labelled: bool) -> Columns:
    values = {name: [as_text(row.get(name)).strip() for row in sample] for name in names}
    label = None
    if layout.label_column and layout.label_column.lower() == "none":
        labelled = False
    elif layout.label_column:
        label = _named(layout.label_column, names, "--label-column")
    free = {name: column for name, column in values.items() if name != label and any(column)}
    if layout.text_column:
        text, pair = _named(layout.text_column, names, "--text-column"), None
    else:
        text, pair = _text_columns(free)
    if layout.pair_column:
        pair = _named(layout.pair_column, names, "--pair-column")
    if labelled and not label:
        label = _label_column({name: column for name, column in values.items() if name not in (text, pair)})
    return Columns(text, pair, label, marked="result_type" in names and text in ("original_text", "perturbed_text"))


def key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def role(name: str) -> str | None:
    """Whether a header cell is a usual name for the text or for the label."""
    name = key(name) if len(name) < 30 else ""
    return _ROLES.get(name) or ("text" if any(name in pair for pair in _PAIRS) else None)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def looks_like_labels(column: Iterable[str]) -> bool:
    """Short values that repeat."""
    filled = [cell.strip().casefold() for cell in column if cell.strip()]
    distinct = set(filled)
    short = sum(len(cell.split()) <= 3 for cell in distinct) >= 0.9 * len(distinct)
    return short and 0 < len(distinct) <= 0.7 * len(filled)


def as_text(value: Any) -> str:
    if value is None or value != value:  # NaN is how pandas leaves a cell empty
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _named(wanted: str, names: Sequence[str], flag: str) -> str:
    matches = [n for n in names if n == wanted] or [n for n in names if key(n) == key(wanted)]
    if len(matches) == 1:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{flag} {wanted!r} does not name one column. The columns are: {_listed(names)}.")


def _text_columns(values: dict[str, list[str]]) -> tuple[str, str | None]:
    keys = {key(name): name for name in values}
    for first, second in _PAIRS:
        if first in keys and second in keys:
            return keys[first], keys[second]
    wordy = [name for name, column in values.items() if not all(is_number(cell) for cell in column if cell)]
    prose = [name for name in wordy if sum(" " in cell for cell in values[name]) > len(values[name]) / 4]
    found = (
        [name for name in values if key(name) == "text"]
        or [name for name in wordy if role(name) == "text" and (name in prose or not prose)]
        or [name for name in prose if not looks_like_labels(values[name]) and role(name) != "label"]
        or [name for name in prose or wordy if role(name) != "label"]
    )
    if len(found) != 1:
        raise InputError(f"Cannot tell which column holds the text: {_listed(found or values)}. Use --text-column.")
    return found[0], None


def _label_column(values: dict[str, list[str]]) -> str | None:
    unnumbered = [name for name, column in values.items() if any(column) and not _counts_rows(name, column)]
    found = (
        [name for name in values if key(name) == "label"]
        or [name for name in values if role(name) == "label"]
        or [name for name in unnumbered if looks_like_labels(values[name])]
        # A few rows cannot show that their labels repeat.
        or [name for name in unnumbered if len(values[name]) < 20 and all(len(c.split()) <= 2 for c in values[name])]
    )
    if len(found) > 1:
        raise InputError(f"Cannot tell which column holds the labels: {_listed(found)}. Use --label-column.")
    return found[0] if found and any(values[found[0]]) else None


def _counts_rows(name: str, column: list[str]) -> bool:
    if key(name) in ("id", "idx", "index", "unnamed0"):
        return True
    return len(column) > 2 and column[0].isdecimal() and column == [str(int(column[0]) + i) for i in range(len(column))]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names)) or "none"
