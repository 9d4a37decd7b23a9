"""Reach the fields inside a nested row by dotted paths, such as data.text, turns.-1 or messages.user."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from unswap.data.cells import key

Row = Mapping[str, Any]
ABSENT: Any = object()
_DEEPEST = 8
_LISTED_ITEMS = 4


def field(row: Row, path: str) -> Any:
    """The value at `path`, or ABSENT. A list of one stands for its item."""
    value = row[path] if path in row else _walk(row, path)
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def paths(row: Row) -> list[str]:
    """A path for each field that holds a plain value or a list of them."""
    return [path for name, value in row.items() for path in _paths(name, value, _DEEPEST)]


def _paths(path: str, value: Any, depth: int) -> Iterator[str]:
    inner: Mapping[Any, Any] = {}
    if isinstance(value, Mapping):
        inner = value
    elif _is_chat(value):
        inner = _turns(value)
    elif isinstance(value, list) and value and isinstance(value[0], Mapping):
        inner = dict(enumerate(value[:_LISTED_ITEMS]))
    if not inner or not depth:
        yield path
        return
    for name, item in inner.items():
        yield from _paths(f"{path}.{name}", item, depth - 1)


def _walk(value: Any, path: str) -> Any:
    step, _, rest = path.partition(".")
    if isinstance(value, list) and re.fullmatch(r"-?\d+", step):
        inner = value[int(step)] if -len(value) <= int(step) < len(value) else ABSENT
    elif _is_chat(value):
        inner = _turns(value).get(step, ABSENT)
    elif isinstance(value, Mapping):
        if path in value:  # a name may itself hold a dot
            return value[path]
        alike = (item for name, item in value.items() if key(str(name)) == key(step))
        inner = value[step] if step in value else next(alike, ABSENT)
    else:
        return ABSENT
    return _walk(inner, rest) if rest else inner


def _is_chat(value: Any) -> bool:
    if not isinstance(value, list) or not value or not all(isinstance(turn, Mapping) for turn in value):
        return False
    return all("role" in turn for turn in value) or all("from" in turn and "value" in turn for turn in value)


def _turns(chat: list[Row]) -> dict[str, list[Any]]:
    """What each speaker said, in order."""
    turns: dict[str, list[Any]] = {}
    for turn in chat:
        speaker = str(turn.get("role", turn.get("from")))
        said = turn.get("content", turn.get("value", turn.get("text")))
        if isinstance(said, list):  # parts, of which some may be images
            parts = [part.get("text") if isinstance(part, Mapping) else part for part in said]
            said = "\n".join(part for part in parts if isinstance(part, str))
        turns.setdefault(speaker, []).append(said)
    return turns
