"""Match rows that may each have several labels to the labels of a multi-label model."""

from collections.abc import Collection, Sequence

from unswap.data.cells import YES_OR_NO, is_number, name_parts
from unswap.data.examples import Examples
from unswap.data.label_cells import JOINER
from unswap.data.labels import is_fraction, renamings, spelled
from unswap.data.lists import NO_LABEL, parts_of
from unswap.errors import InputError, excerpt

_PREFIXES = ("is", "has", "label")
_SAME_WORDS = {"toxicity": "toxic"}  # Jigsaw's files have one, and many models that learnt them the other


def find_label(name: str, labels: Sequence[str]) -> int | None:
    """The index of the label with this name, in any letter case and with any punctuation.

    >>> find_label("is_Severe-Toxic", ["toxic", "severe_toxic"])
    1
    """
    found = [index for index, label in enumerate(labels) if spelled(label).casefold() == name.casefold()]
    if not found and not is_number(name) and _words(name):
        found = [index for index, label in enumerate(labels) if _words(label) == _words(name)]
    return found[0] if len(found) == 1 else None


def names_by_value(examples: Examples, labels: Sequence[str], whole: Collection[str]) -> dict[str, list[str]]:
    """The names in each of the file's values. Those in `whole` are one name, and `labels` name a 0/1 list's places."""
    if examples.column_names:
        return {value: [] if value == NO_LABEL else value.split(JOINER) for value in examples.counts}
    parts = {value: parts_of(value) for value in examples.counts if value not in whole}
    if _are_rows_of_flags(list(parts.values())):
        parts = {value: _ticked(row, labels) for value, row in parts.items()}
    else:
        known = {str(number): name for number, name in enumerate(examples.table.label_names)}
        parts = {value: [known.get(part, part) for part in own] for value, own in parts.items()}
    return {value: parts.get(value, [value]) for value in examples.counts}


def labels_to_learn(examples: Examples) -> list[str]:
    """The labels, in order, of a new multi-label model.

    >>> from unswap.data.examples import read_examples
    >>> labels_to_learn(read_examples([("a", ["toxic", "insult"]), ("b", [])]))
    ['insult', 'toxic']
    """
    names = examples.column_names or list(examples.table.label_names)
    if not names:
        found = {name for own in _names(examples, ()).values() for name in own}
        names = sorted(found, key=int) if all(map(str.isdecimal, found)) else sorted(sorted(found), key=str.casefold)
    renamed = renamings(examples.label_map)
    labels: dict[str, str] = {}
    for name in names:
        label = renamed.get(name.casefold(), name)
        if is_fraction(label):
            raise InputError(f"The label {label} could be a score or a list. Put brackets around each list.")
        if label not in ("", NO_LABEL):
            labels.setdefault(label.casefold(), label)
    if len(labels) < 2:
        raise InputError(f"Training needs at least two labels, and {examples.table.name} has only {list(labels)}.")
    return list(labels.values())


def label_sets(examples: Examples, labels: Sequence[str]) -> list[set[int]]:
    """For each drawn example, the indices of all of its labels among a multi-label model's `labels`."""
    names = _names(examples, labels)
    renamed = renamings(examples.label_map)
    indices: dict[str, int] = {}
    for name in examples.column_names or [name for own in names.values() for name in own]:
        label = renamed.get(name.casefold(), name)
        if label not in ("", NO_LABEL):
            indices[name] = _index(label, labels, examples)
    if examples.column_names:
        _require_columns([label for index, label in enumerate(labels) if index not in indices.values()], examples)
    if all(any(name in indices for name in own) for own in names.values()):
        examples.require_meaning_of_empty("0" if examples.column_names else NO_LABEL)
    return [{indices[name] for name in names[example.label] if name in indices} for example in examples.drawn]


def _names(examples: Examples, labels: Sequence[str]) -> dict[str, list[str]]:
    renamed = renamings(examples.label_map)
    whole = {value for value in examples.counts if value.casefold() in renamed or value in labels}
    return names_by_value(examples, labels, whole)


def _index(label: str, labels: Sequence[str], examples: Examples) -> int:
    if not examples.has_label_sets and all(value.casefold() in YES_OR_NO for value in examples.counts):
        raise InputError(
            f"{examples.table.name} has one column of yes or no, and the model scores each of {', '.join(labels)}. "
            "Name a column for each with --label-column, or start from a base model."
        )
    index = find_label(label, labels)
    if index is not None:
        return index
    if examples.has_label_sets and label.isdecimal() and int(label) < len(labels):
        return int(label)
    raise InputError(
        f"The model has no label {excerpt(label)}; it has {', '.join(labels)}. Say which it is with "
        f"--label-map='{label:.60}=NAME', or pass it over with --label-map='{label:.60}={NO_LABEL}'."
    )


def _require_columns(missing: Sequence[str], examples: Examples) -> None:
    """Taking a missing column for no would teach the model never to give that label."""
    if missing:
        raise InputError(
            f"{examples.table.name} has no column for the model's {', '.join(missing)}. Name every column with "
            f"--label-column, rename one with --label-map='COLUMN={missing[0]}', or start from a base model."
        )


def _words(name: str) -> str:
    words = [_SAME_WORDS.get(word, word) for word in name_parts(name)]
    if len(words) > 1 and words[0] in _PREFIXES:
        words.pop(0)
    return "".join(words)


def _are_rows_of_flags(rows: Sequence[list[str]]) -> bool:
    """Whether each list has a yes or no for every label, as [0, 1, 1] has, and not the indices of those that apply."""
    lengths = set(map(len, rows))
    return len(lengths) == 1 and min(lengths) > 1 and all(part.casefold() in YES_OR_NO for row in rows for part in row)


def _ticked(row: list[str], labels: Sequence[str]) -> list[str]:
    labels = labels or [str(place) for place in range(len(row))]
    if len(row) != len(labels):
        raise InputError(
            f"Each row lists {len(row)} times yes or no, and the model has {len(labels)} labels. "
            "Pick another --label-column."
        )
    return [label for label, part in zip(labels, row) if YES_OR_NO[part.casefold()]]
