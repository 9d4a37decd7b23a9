"""Read a cell that lists several labels, as "toxic|insult" and ["toxic", "insult"] do."""

import json
import re
from collections.abc import Collection
from typing import Any

from unswap.data.cells import is_number
from unswap.data.labels import is_printed_list, spelled

NO_LABEL = "[]"  # of a row that is known to have none, where an unlabelled row is not known at all

_BRACKETED = re.compile(r"\[.*\]|\{.*\}|\(.*\)", re.DOTALL)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_NUMBERS = re.compile(r"[\d.,\s]*")


def spelled_cell(value: Any) -> str:
    """As `spelled`, and a list of several labels as JSON."""
    if isinstance(value, set | frozenset):
        value = sorted(value)
    if isinstance(value, list | tuple) and len(value) > 1:
        return json.dumps(list(map(spelled, value)), ensure_ascii=False)
    return spelled(value)


def is_empty_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset) and not value


def parts_of(label: str) -> list[str]:
    """The labels that a spelled cell would hold, if it is a list.

    >>> parts_of("toxic|insult"), parts_of("['a, b', 'c']"), parts_of("[0. 1.]"), parts_of("[]")
    (['toxic', 'insult'], ['a, b', 'c'], ['0', '1'], [])
    """
    if is_number(label):  # 0,5 is a half
        return [label]
    is_bracketed = bool(_BRACKETED.fullmatch(label))
    inner = label[1:-1].strip() if is_bracketed else label
    if is_bracketed and inner.startswith(("'", '"')):
        parts = [single or double for single, double in _QUOTED.findall(inner)]
    elif is_bracketed and _NUMBERS.fullmatch(inner):
        parts = inner.replace(",", " ").split()
    else:
        parts = re.split("[,;|]", inner)
    return [spelled(part) for part in parts if part.strip()]


def surely_lists(labels: Collection[str]) -> bool:
    """Whether one is written as a list, or joins labels that each also stand alone. "Arts, Crafts" does neither."""
    return any(map(is_printed_list, labels)) or any(map(all, _parts_stand_alone(labels)))


def probably_lists(labels: Collection[str]) -> bool:
    """Whether one joins others to a label that also stands alone, as "toxic|insult" does beside "toxic"."""
    return any(map(any, _parts_stand_alone(labels)))


def _parts_stand_alone(labels: Collection[str]) -> list[list[bool]]:
    """For each label of several parts, whether each part is among `labels`."""
    known = {label.casefold() for label in labels}
    joined = [parts for parts in map(parts_of, known) if len(parts) > 1]
    return [[part in known for part in parts] for parts in joined]
