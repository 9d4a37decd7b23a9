"""Match the labels in a file to the labels of a model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np

from unswap.data.cells import YES_OR_NO, as_text, is_number
from unswap.errors import InputError, excerpt

Meaning = TypeVar("Meaning")

_MISSING = {"", "-1", "na", "n/a", "nan", "null"}
_MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}  # a spreadsheet's errors
_DECIMAL = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]\d\d)?")
_PADDED = re.compile(r"0\d+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_LIST_ITEM = r"""(?:[\d.]+|'[^']*'|"[^"]*")"""
_PRINTED_LIST = re.compile(rf"[\[{{]\s*{_LIST_ITEM}(?:[,\s]+{_LIST_ITEM})+\s*[\]}}]")
_LONGEST_NUMBER = 100
# When another order of the labels counts as fitting far better.
_LEAST_GAIN = 0.2  # in accuracy
_GAINED_FOR_EACH_LOST = 3
_SIGNIFICANT = 0.05


def spelled(value: Any) -> str:
    """One spelling for a label, however it was saved: 1, 1.0, "1,0" and " 1" all give "1". Empty for none."""
    if hasattr(value, "tolist"):  # from NumPy or PyTorch
        value = value.tolist()
    if isinstance(value, list | tuple):
        if len(value) > 1:
            raise _several_labels(value)
        value = value[0] if value else None
    text = unicodedata.normalize("NFC", as_text(value).strip())
    if _PADDED.fullmatch(text):  # as codes, 01 and 001 are two classes
        return text
    if len(text) < _LONGEST_NUMBER and _DECIMAL.fullmatch(text) and not _THOUSANDS.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number == int(number):
            return str(int(number))
    return text


def is_fraction(label: str) -> bool:
    """Whether a spelled label is a number such as 0.7."""
    return bool(_DECIMAL.fullmatch(label)) and not label.lstrip("-").isdecimal() and not _THOUSANDS.fullmatch(label)


def is_printed_list(label: str) -> bool:
    """Whether a spelled label is a list of several, such as [0, 1] or ['a', 'b']."""
    return bool(_PRINTED_LIST.fullmatch(label))


def renamings(label_map: Mapping[Any, Any] | None) -> dict[str, str]:
    """A user's map with both sides spelled, and its keys in lower case."""
    return {spelled(value).casefold(): spelled(label) for value, label in (label_map or {}).items()}


def across_padding(known: Mapping[str, Meaning], values: Collection[str]) -> dict[str, Meaning]:
    """`known`, and the `values` that differ from a key only in leading zeros, unless that would merge two labels.

    >>> across_padding({"1": "a", "2": "b"}, ["01", "02", "002"])
    {'01': 'a', '1': 'a', '2': 'b'}
    """
    keys = _by_unpadded(known)
    found = {value: known[keys[number]] for number, value in _by_unpadded(values).items() if number in keys}
    return found | dict(known)


def _by_unpadded(labels: Collection[str]) -> dict[str, str]:
    """The whole numbers that are written in only one way."""
    numbers = {label: label.lstrip("0") for label in labels if label.isdecimal()}
    ways = Counter(numbers.values())
    return {number: label for label, number in numbers.items() if ways[number] == 1}


def missing_labels(label_map: Mapping[Any, Any]) -> set[str]:
    """The spellings, in lower case, that mean no label. A map can claim one as a class, or add one as 'skip='."""
    given = renamings(label_map)
    return (_MISSING - given.keys()) | {value for value, label in given.items() if not label} | {""}


def index_of(value: Any, labels: Sequence[str], label_map: Mapping[Any, Any] | None = None) -> int:
    """The model's index for one label: its name, its number, or a file's spelling that `label_map` renames.

    >>> index_of("sad", ["negative", "positive"], {"sad": "negative"})
    0
    """
    label = spelled(value)
    own = label.casefold()
    by_name = across_padding(_by_name(labels), [own])
    if own in by_name:
        return by_name[own]
    by_index = across_padding(_by_index(labels), [own])
    renamed = across_padding(renamings(label_map), [own]).get(own)
    if not renamed:
        if own not in by_index:
            raise InputError(f"The model has no label {label!r}; it has {', '.join(labels)}.")
        return by_index[own]
    index = index_of(renamed, labels)
    if by_index.get(own, index) != index:
        raise InputError(
            f"The label {label} is {labels[index]!r} in the file and {labels[by_index[own]]!r} in the model. "
            "Give the one that you mean by its name."
        )
    return index


def match_labels(
    values: Collection[str],
    labels: Sequence[str],
    label_map: Mapping[Any, Any] | None = None,
    label_names: Sequence[str] = (),
) -> dict[str, int]:
    """Map each spelled value to the index of one of `labels`. Give all of a file's values at once."""
    given = {value: index_of(label, labels) for value, label in renamings(label_map).items() if label}
    given = across_padding(given, values)
    by_name = across_padding(_by_name(labels), values)
    by_index = across_padding(_by_index(labels), values)
    # A model whose labels are named 1 to 5 must not take some values as names and others as indices.
    numbered = any(name.isdecimal() for name in by_name)
    names = [spelled(name).casefold() for name in label_names]
    if names and all(name in by_name | given for name in names):
        given = {str(number): (by_name | given)[name] for number, name in enumerate(names)} | given
    rest = [value for value in values if value.casefold() not in given]
    for known in [by_name, by_index] if numbered else [by_index | by_name]:
        if all(value.casefold() in known for value in rest):
            matched = {value: (known | given)[value.casefold()] for value in values}
            _refuse_merged_numbers(matched, [value for value in rest if value.casefold() not in by_name], labels)
            return matched
    unknown = [value for value in rest if value.casefold() not in by_name and value.casefold() not in by_index]
    refuse_several_labels(unknown, by_name)
    if any(map(is_number, unknown)):  # then the other numbers are not the model's indices either
        unknown = list({*unknown, *filter(is_number, rest)})
    raise _unknown_labels(sorted(unknown or rest), labels)


def refuse_several_labels(values: Collection[str], classes: Collection[str]) -> None:
    """Stop at a value such as "[0, 1]", or such as "toxic|rude" if both are among the lower-case `classes`."""
    for value in values:
        parts = [part.strip() for part in re.split("[,;|]", value.casefold().strip("[](){}"))]
        if is_printed_list(value) or (len(parts) > 1 and all(part in classes for part in parts)):
            raise _several_labels(value)


def check_label_order(
    truth: Sequence[int], predicted: Sequence[int], labels: Sequence[str], raw: Sequence[str]
) -> None:
    """Stop if another matching of the file's labels to the model's would fit far better."""
    from scipy.optimize import linear_sum_assignment
    from scipy.special import bdtr

    # With one true class, a weak model looks like a swapped one. A model with one answer fits no order.
    if len(set(truth)) < 2 or len(set(predicted)) < 2:
        return
    confusion = np.zeros((len(labels), len(labels)))
    np.add.at(confusion, (truth, predicted), 1)
    tie_break = 0.1 * np.eye(len(labels))  # toward the present order
    _, order = linear_sum_assignment(confusion + tie_break, maximize=True)
    now = np.equal(truth, predicted)
    better = np.equal(order[list(truth)], predicted)
    gained = np.count_nonzero(better & ~now)
    lost = np.count_nonzero(now & ~better)
    is_far_better = gained - lost >= _LEAST_GAIN * len(truth) and gained >= _GAINED_FOR_EACH_LOST * lost
    if is_far_better and bdtr(lost, gained + lost, 0.5) < _SIGNIFICANT:  # a sign test
        pairs = ",".join(f"{value}={labels[order[index]]}" for value, index in sorted(set(zip(raw, truth))))
        raise InputError(
            f"The model agrees with {now.mean():.0%} of the labels, but with {better.mean():.0%} under "
            f"--label-map '{pairs}'. Pass that, or a map that confirms the present order."
        )


def _by_name(labels: Sequence[str]) -> dict[str, int]:
    return {spelled(label).casefold(): index for index, label in enumerate(labels)}


def _by_index(labels: Sequence[str]) -> dict[str, int]:
    by_index = {str(index): index for index in range(len(labels))}
    if len(labels) == 2:
        by_index |= {word: int(is_yes) for word, is_yes in YES_OR_NO.items()}
    return by_index


def _refuse_merged_numbers(matched: dict[str, int], indices: Collection[str], labels: Sequence[str]) -> None:
    """With 0, 2 and 4 in a file and only 4 mapped, the 2 must not join it as the model's third class."""
    taken = {index: value for value, index in matched.items() if is_number(value) and value not in indices}
    for value in indices:
        if is_number(value) and matched[value] in taken:
            label = labels[matched[value]]
            raise InputError(
                f"The labels {value} and {taken[matched[value]]} would both be {label!r}. Say what each of "
                f"{', '.join(sorted(indices))} means too, as in --label-map '{value}={label}'."
            )


def _unknown_labels(values: Sequence[str], labels: Sequence[str]) -> InputError:
    shown = values[:10]
    listed = ", ".join(f"{excerpt(value)}" for value in shown) + (" and more" if len(values) > len(shown) else "")
    pairs = ",".join(f"{value:.60}=NAME" for value in shown)
    advice = f"Say what each means with --label-map='{pairs}'; an empty NAME leaves its rows out."
    advice += " Or pick another --label-column."
    if any(map(is_fraction, values)):
        advice += " If a fraction is a score, round it to a class."
    if all(map(is_number, values)):
        return InputError(f"The labels {listed} do not number the model's, which are {', '.join(labels)}. {advice}")
    return InputError(f"The model has no label {listed}; it has {', '.join(labels)}. {advice}")


def _several_labels(value: Any) -> InputError:
    return InputError(
        f"A row has several labels ({excerpt(value)}), and this needs one class for each text. "
        "Pick another --label-column, or in an audit name the label to catch with --guard."
    )
