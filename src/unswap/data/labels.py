"""Match the labels in a file to the labels of a model."""

import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from unswap.data.columns import as_text
from unswap.errors import InputError

_MISSING = {"", "-1", "na", "n/a", "#n/a", "nan", "null"}
_TRUTH = {"false": "0", "true": "1", "no": "0", "yes": "1"}


def spelled(value: Any) -> str:
    """One spelling for a label, however it was saved: 1, 1.0, "1,0" and " 1" all give "1". Empty for none."""
    if isinstance(value, list | tuple | np.ndarray):
        if len(value) > 1:
            raise _multi_label(value)
        value = value[0] if len(value) else None
    text = as_text(value).strip()
    if re.fullmatch(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]\d\d)?", text):
        number = Decimal(text.replace(",", "."))
        if number == int(number):
            return str(int(number))
        raise InputError(f"The label {text} is a fraction. unswap needs one class for each text; round the labels.")
    if re.fullmatch(r"[\[({].*[, ].*[\])}]", text):
        raise _multi_label(text)
    return text


def missing_labels(label_map: Mapping[Any, Any]) -> set[str]:
    """The spellings, in lower case, that mean no label. A map can claim one as a class, or add one as 'skip='."""
    given = {spelled(value).casefold(): spelled(label) for value, label in label_map.items()}
    return (_MISSING - given.keys()) | {value for value, label in given.items() if not label} | {""}


def index_of(value: Any, labels: Sequence[str]) -> int:
    """The model's index for one label given by name or number."""
    return match_labels([spelled(value)], labels)[spelled(value)]


def match_labels(
    values: Collection[str],
    labels: Sequence[str],
    label_map: Mapping[Any, Any] | None = None,
    label_names: Sequence[str] = (),
) -> dict[str, int]:
    """Map each spelled value to the index of one of `labels`."""
    given = {spelled(old).casefold(): index_of(new, labels) for old, new in (label_map or {}).items() if spelled(new)}
    rest = [value for value in values if value.casefold() not in given]
    by_name = {spelled(label).casefold(): index for index, label in enumerate(labels)}
    if label_names and all(name.casefold() in by_name for name in label_names):
        by_name |= {str(index): by_name[name.casefold()] for index, name in enumerate(label_names)}
    by_index = {str(index): index for index in range(len(labels))}
    if len(labels) == 2:
        by_index |= {word: by_index[number] for word, number in _TRUTH.items()}
    # A model whose labels are named 1 to 5 must not take some values as names and others as indices.
    numbered = any(name.isdecimal() for name in by_name)
    for known in [by_name, by_index] if numbered else [by_index | by_name]:
        if all(value.casefold() in known for value in rest):
            return {value: (known | given)[value.casefold()] for value in values}
    unknown = sorted(v for v in rest if v.casefold() not in by_name | by_index) or sorted(rest)
    if any(all(part.strip() in by_name for part in re.split("[,;|]", value.casefold())) for value in unknown[:50]):
        several = next((value for value in unknown if re.search("[,;|]", value)), None)
        if several:
            raise _multi_label(several)
    raise InputError(
        f"The model has no label {', '.join(map(repr, unknown[:5]))}; it has {', '.join(labels)}. "
        f"Say what each means, as in --label-map '{unknown[0]}={labels[0]}', or pick another --label-column."
    )


def check_label_order(
    truth: Sequence[int], predicted: Sequence[int], labels: Sequence[str], raw: Sequence[str]
) -> None:
    """Stop if another matching of the file's labels to the model's would fit far better."""
    from scipy.optimize import linear_sum_assignment
    from scipy.special import bdtr

    if len(set(predicted)) == 1 < len(set(truth)):  # a model with one answer fits no order
        return
    confusion = np.zeros((len(labels), len(labels)))
    np.add.at(confusion, (truth, predicted), 1)
    order = linear_sum_assignment(confusion + 0.1 * np.eye(len(labels)), maximize=True)[1]
    now, better = np.equal(truth, predicted), order[list(truth)] == predicted
    gained, lost = int((better & ~now).sum()), int((now & ~better).sum())
    if gained - lost >= 0.2 * len(truth) and gained >= 3 * lost and bdtr(lost, gained + lost, 0.5) < 0.05:
        pairs = ",".join(f"{value}={labels[order[index]]}" for value, index in sorted(set(zip(raw, truth))))
        raise InputError(
            f"The model agrees with {now.mean():.0%} of the labels, but with {better.mean():.0%} under "
            f"--label-map '{pairs}'. Pass that, or a --label-map that confirms the present order."
        )


def _multi_label(value: Any) -> InputError:
    return InputError(f"A row has several labels ({value!r:.60}). unswap needs one class for each text.")
