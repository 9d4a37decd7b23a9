"""Choose the examples of an audit, and settle their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from unswap.auditing.victim import Prediction, Victim
from unswap.core.engine import ServiceError
from unswap.core.retries import PassingError
from unswap.core.text import Input, last_field
from unswap.data.examples import Example, Examples, read_examples
from unswap.data.flagged import should_flag
from unswap.data.labels import check_label_order
from unswap.data.table import Table
from unswap.errors import InputError, RunError
from unswap.models.cutoffs import is_multi_label
from unswap.models.guard import FLAGGED, PASSED, Guard
from unswap.results.settings import digest

MOST_OTHERS = 1000  # texts of the labels that are not attacked
OTHERS_FOR_A_GUARD = 5  # for each attacked text, as false alarms are rare
HARMLESS_TEXTS = 20  # of the others, for an attacker to pad with
HARMLESS_WORDS = 80  # of each
POOL = 100  # unlabelled rows to look through for each one of the wanted label


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Every example has its `label_index`."""

    attacked: list[Example]
    others: list[Example]  # of the labels that are not attacked, only to be scored clean
    clean: dict[int, Prediction]  # by row
    source: Examples  # the rows that were used
    digest: str  # of those rows, and of what decides which of them are attacked
    label_meanings: dict[str, str]  # the model's label for each of the file's

    def answered(self) -> dict[Input, Prediction]:
        return {example.text: self.clean[example.row] for example in self.attacked}

    def as_seen_by(self, defended: Victim) -> "Sample":
        """With its answers on the clean texts. A row that the bare model hung on is not waited for again."""
        stuck = {row: answer for row, answer in self.clean.items() if isinstance(answer, PassingError)}
        asked = [example for example in (*self.attacked, *self.others) if example.row not in stuck]
        return replace(self, clean=stuck | _predicted(asked, defended))

    def most_harmless(self) -> list[str]:
        """The beginnings of the other texts that a guard suspects least."""
        answers = {example: self.clean[example.row] for example in self.others}
        scores = {example: own[FLAGGED] for example, own in answers.items() if not isinstance(own, ServiceError)}
        least_first = sorted(scores, key=lambda example: (round(scores[example], 2), example.row))
        beginnings = [" ".join(last_field(example.text).split()[:HARMLESS_WORDS]) for example in least_first]
        return [beginning for beginning in beginnings if beginning][:HARMLESS_TEXTS]

    def check_others_answered(self) -> None:
        """An outage on a text of the other labels must not be counted as the model's mistake."""
        for example in self.others:
            answer = self.clean[example.row]
            if isinstance(answer, PassingError):
                raise RunError(f"The model gave no answer on row {example.row} ({answer}). Run the same command again.")

    def __str__(self) -> str:
        return str(replace(self.source, drawn=self.attacked + self.others))


def read_rows(
    table: Table,
    *,
    n: int | None,
    seed: int,
    label_map: Mapping[Any, Any] | None,
    every_label: bool,
    guard: Guard | None,
) -> Examples:
    """Enough rows to hold a sample of `n`, whichever labels turn out to be the wanted ones."""
    if every_label or n is None or n < 1:
        return read_examples(table, n=n, seed=seed, label_map=label_map)
    if table.columns.label:
        of_each = OTHERS_FOR_A_GUARD * n if guard else n
        return read_examples(table, n=of_each, seed=seed, label_map=label_map, per_label=True)
    return read_examples(table, n=n * POOL, seed=seed)


def draw(rows_read: Examples, victim: Victim, classes: set[int], n: int | None, guard: Guard | None = None) -> Sample:
    """`n` rows whose label is one of `classes`. Without labels, the model's own predictions are the truth."""
    size = n or len(rows_read.drawn)
    if rows_read.table.columns.label:
        sample = _labelled(rows_read, victim, classes, size, guard)
    else:
        sample = _unlabelled(rows_read, victim, classes, size)
    if not sample.attacked:
        names = " or ".join(victim.classifier.labels[index] for index in sorted(classes))
        raise InputError(f"No row has the label {names}.")
    return sample


def _labelled(rows_read: Examples, victim: Victim, classes: set[int], size: int, guard: Guard | None) -> Sample:
    labels = victim.classifier.labels
    truth = dict(zip([example.row for example in rows_read.drawn], true_indices(rows_read, labels, guard)))
    shuffled = _in_random_order(rows_read)
    wanted = [example for example in shuffled if truth[example.row] in classes][:size]
    others = [example for example in shuffled if truth[example.row] not in classes]
    others = others[: OTHERS_FOR_A_GUARD * size if guard else min(size, MOST_OTHERS)]
    used = sorted(wanted + others, key=lambda example: example.row)
    clean = _predicted(used, victim)
    if not rows_read.label_map:
        # In even numbers, or a guard that flags too much would look like one whose labels are swapped.
        _check_order(wanted + others[: len(wanted)] if guard else used, truth, clean, victim)
    source = replace(rows_read, drawn=used)
    attacked_rows = sorted(example.row for example in wanted)
    return Sample(
        attacked=_with_truth(wanted, truth),
        others=_with_truth(others, truth),
        clean=clean,
        source=source,
        digest=digest([source.digest(), attacked_rows]) if others else source.digest(),
        label_meanings={example.label: labels[truth[example.row]] for example in used},
    )


def true_indices(rows_read: Examples, labels: Sequence[str], guard: Guard | None) -> list[int]:
    if not guard:
        return rows_read.indices(labels)
    flags = should_flag(rows_read, guard.inner.labels, guard.flagging, is_multi_label=is_multi_label(guard.inner))
    return [FLAGGED if flag else PASSED for flag in flags]


def _unlabelled(rows_read: Examples, victim: Victim, classes: set[int], size: int) -> Sample:
    shuffled = _in_random_order(rows_read)
    clean: dict[int, Prediction] = {}
    truth: dict[int, int] = {}
    wanted: list[Example] = []
    for start in range(0, len(shuffled), size):
        block = shuffled[start : start + size]
        clean |= _predicted(block, victim)
        for example in block:
            label = victim.label_of(clean[example.row])
            truth[example.row] = min(classes) if label is None else label  # so that it is reported as untested
        wanted += [example for example in block if truth[example.row] in classes]
        if len(wanted) >= size:
            break
    others = [example for example in shuffled if example.row in truth and truth[example.row] not in classes]
    attacks_every_label = len(classes) == len(victim.classifier.labels)
    return Sample(
        attacked=_with_truth(wanted[:size], truth),
        others=_with_truth(others[:MOST_OTHERS], truth),
        clean=clean,
        source=rows_read,
        # Which rows are attacked is the model's doing here, and two models must still be comparable.
        digest=rows_read.digest() if attacks_every_label else digest([rows_read.digest(), sorted(classes), size]),
        label_meanings={},
    )


def _in_random_order(rows_read: Examples) -> list[Example]:
    return sorted(rows_read.drawn, key=lambda example: example.priority)


def _predicted(examples: Sequence[Example], victim: Victim) -> dict[int, Prediction]:
    answers = victim.predict([example.text for example in examples])
    if answers and all(victim.label_of(answer) is None for answer in answers):
        raise RunError(f"The model failed on every text. The first error: {answers[0]}")
    return {example.row: answer for example, answer in zip(examples, answers)}


def _check_order(used: Sequence[Example], truth: dict[int, int], clean: dict[int, Prediction], victim: Victim) -> None:
    right = []
    guessed = []
    spellings = []
    for example in used:
        predicted = victim.label_of(clean[example.row])
        if predicted is not None:
            right.append(truth[example.row])
            guessed.append(predicted)
            spellings.append(example.label)
    check_label_order(right, guessed, victim.classifier.labels, spellings)


def _with_truth(examples: Sequence[Example], truth: dict[int, int]) -> list[Example]:
    in_order = sorted(examples, key=lambda example: example.row)
    return [replace(example, label_index=truth[example.row]) for example in in_order]
