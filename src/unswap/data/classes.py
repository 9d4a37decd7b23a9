"""Decide which classes a new model gets from the labels in a file."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from unswap.data.cells import is_number
from unswap.data.labels import across_padding, is_fraction, refuse_several_labels, renamings, spelled
from unswap.errors import InputError

_MOST_FRACTIONAL_CLASSES = 20
_MOST_STRAY_LABELS = 2
_ROWS_OF_A_USUAL_CLASS = 10


def classes_of(counts: Counter[str], label_map: Mapping[Any, Any]) -> list[str]:
    """The names of the classes, in order. `counts` holds the number of rows for each spelled label."""
    renamed = across_padding(renamings(label_map), counts)
    unmapped = [value for value in counts if value.casefold() not in renamed]
    refuse_several_labels(unmapped, {value.casefold() for value in counts})
    _refuse_scores(counts, unmapped)
    _refuse_lone_label(counts, unmapped)
    numbers = all(value.removeprefix("-").isdecimal() for value in counts)
    names = {spelled(label): str(label) for label in label_map.values()}  # as the user typed them
    classes: dict[str, str] = {}
    for value in sorted(counts, key=int) if numbers else sorted(counts, key=str.casefold):
        name = names[renamed[value.casefold()]] if value.casefold() in renamed else value
        classes.setdefault(name.casefold(), name)
    return list(classes.values())


def _refuse_scores(counts: Counter[str], unmapped: list[str]) -> None:
    """A few codes that recur, such as 1.2 and 2.1, are classes. Other fractions are scores."""
    fractions = [value for value in unmapped if is_fraction(value)]
    if not fractions:
        return
    shares = all(abs(float(value.replace(",", "."))) < 1 for value in fractions)
    if shares or len(fractions) > _MOST_FRACTIONAL_CLASSES or counts.total() < 2 * len(counts):
        raise InputError(
            f"The label {fractions[0]} is a fraction, and unswap needs one class for each text. Round the labels, "
            f"or name each one's class, as in --label-map '{fractions[0]}=NAME'."
        )


def _refuse_lone_label(counts: Counter[str], unmapped: list[str]) -> None:
    """A totals row or a typing mistake would become a class of its own."""
    lone = [value for value in counts if counts[value] == 1]
    common = [value.casefold() for value in counts if counts[value] > 1]
    if len(lone) > _MOST_STRAY_LABELS or len(common) < 2:
        return
    # In a small file a real class may have one row, but it is not a number among words.
    is_small = counts.total() < _ROWS_OF_A_USUAL_CLASS * len(counts)
    among_words = not any(map(is_number, common))
    for value in lone:
        if is_small and not (among_words and is_number(value)):
            continue
        if value in unmapped and value.casefold() not in common:
            raise InputError(
                f"Only one row has the label {value!r}. Leave it out with --label-map='{value}=', "
                f"or make it a class with --label-map='{value}={value}'."
            )
