"""Labelled rows as training reads them, and which of them are held out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from unswap.core.text import Input, encodable, fields
from unswap.data.examples import Examples
from unswap.data.label_sets import label_sets

FEWEST_TO_SPLIT = 100  # different texts; a smaller file needs them all
USUAL_SHARE = 0.1  # of the texts, to hold out
LARGEST_SHARE = 0.2
ENOUGH_HELD_OUT = 100
MOST_HELD_OUT = 2000


class Row(NamedTuple):
    text: Input
    label: int | tuple[float, ...]  # its class, or for a multi-label model 1 or 0 for each label


def rows_of(
    examples: Examples | None, labels: Sequence[str], tokenizer: Any, *, multi_label: bool = False
) -> list[Row]:
    if examples is None:
        return []
    # GPT-2's tokenizer adds no token of its own, and a model cannot read none.
    for_empty = "" if tokenizer("")["input_ids"] else tokenizer.pad_token
    rows = []
    targets: Sequence[Any] = _ones_and_zeros(examples, labels) if multi_label else examples.indices(labels)
    for example, label in zip(examples.drawn, targets):
        parts = [encodable(part) or for_empty for part in fields(example.text).values()]
        text = parts[0] if len(parts) == 1 else (parts[0], parts[1])
        rows.append(Row(text, label))
    return rows


def encoded(rows: Sequence[Row], tokenizer: Any, limit: int) -> list[dict[str, Any]]:
    if not rows:
        return []
    tokens = tokenizer([row.text for row in rows], truncation=True, max_length=limit)
    columns = {**tokens, "label": [row.label for row in rows]}
    return [dict(zip(columns, values)) for values in zip(*columns.values())]


def split(rows: Sequence[Row], extra: Sequence[Row], share: float | None, seed: int) -> tuple[list[Row], list[Row]]:
    """The rows to train on, with all of `extra`, and the rows held out: `share` of each class's different texts.

    All copies of a text fall on one side, and a text that `extra` has is never held out. Where a text may have
    several labels, each combination is a class.
    """
    label_of = {_identity(row): row.label for row in rows}
    if share is None:
        share = _default_share(len(label_of))
    sizes = Counter(label_of.values())
    in_extra = set(map(_identity, extra))
    candidates = defaultdict(list)
    for identity, label in label_of.items():
        if identity not in in_extra:
            candidates[label].append(identity)
    rng = Random(seed)
    chosen = set()
    for label, identities in candidates.items():
        count = min(round(share * sizes[label]), len(identities))
        chosen.update(rng.sample(identities, count))
    kept = [row for row in rows if _identity(row) not in chosen]
    # One copy of each, so that a text that is repeated a thousand times does not decide the figures.
    held_out = {_identity(row): row for row in rows if _identity(row) in chosen}
    return [*kept, *extra], list(held_out.values())


def count_shared(rows: Sequence[Row], others: Sequence[Row]) -> int:
    """How many of `rows` have a text that `others` has too."""
    known = set(map(_identity, others))
    return sum(_identity(row) in known for row in rows)


def sample(rows: Sequence[Row], size: int = MOST_HELD_OUT) -> list[Row]:
    return Random(0).sample(rows, min(len(rows), size))


def _ones_and_zeros(examples: Examples, labels: Sequence[str]) -> list[tuple[float, ...]]:
    return [tuple(float(index in own) for index in range(len(labels))) for own in label_sets(examples, labels)]


def _default_share(texts: int) -> float:
    if texts < FEWEST_TO_SPLIT:
        return 0
    share = max(USUAL_SHARE, ENOUGH_HELD_OUT / texts)
    return min(share, LARGEST_SHARE, MOST_HELD_OUT / texts)


def _identity(row: Row) -> tuple[str, ...]:
    """Equal for texts that differ only in letter case and spacing."""
    return tuple(" ".join(part.casefold().split()) for part in fields(row.text).values())
