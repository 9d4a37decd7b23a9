"""Pick one of a source's named splits."""

import re
from collections.abc import Collection, Iterator

from unswap.data.cells import as_text, key
from unswap.data.nested import Row
from unswap.errors import InputError


def pick_split(names: Collection[str], wanted: str | None, kind: str = "splits") -> str:
    """The name that was asked for, or the only one."""
    if wanted is None and len(names) == 1:
        return next(iter(names))
    matches = [name for name in names if name == wanted] or [name for name in names if key(name) == key(wanted or "")]
    if wanted and len(matches) == 1:
        return matches[0]
    absent = f", and no {wanted!r}" if wanted else ""
    raise InputError(f"The data has the {kind} {', '.join(names)}{absent}. Name one with --split.")


def is_split_name(name: str) -> bool:
    return bool(re.fullmatch(r"train(ing)?|test(ing)?|dev|val(id(ation)?)?|eval", name.casefold()))


def rows_in_split(rows: Iterator[Row], wanted: str | None) -> Iterator[Row]:
    """For a table without parts, a split is the rows that have its name in a column named split."""
    if wanted is None:
        yield from rows
        return
    seen: set[str] = set()
    found = False
    for row in rows:
        name = next((as_text(value).strip() for column, value in row.items() if key(column) == "split"), "")
        if key(name) == key(wanted):
            found = True
            yield row
        elif name and len(seen) < 20:
            seen.add(name)
    if not found and not seen:
        raise InputError(f"The data has no splits, so {wanted!r} cannot be picked. Leave out --split.")
    if not found:
        pick_split(sorted(seen), wanted)
