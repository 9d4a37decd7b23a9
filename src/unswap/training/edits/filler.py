"""Put text around every row of a step, without changing any row's label.

Every class is padded alike, or the model would learn that padding gives the label away. A guard's rows are padded with
the step's harmless rows. For any other model those would bring a label of their own, so it gets stop words.
"""

from collections.abc import Sequence
from random import Random
from typing import Any

from torch import Tensor

from unswap.errors import InputError
from unswap.language.language import Language
from unswap.models.flagging import NO_GUARD, plainly_flagging
from unswap.training.edits.token_rows import TokenRows

MOST_WORDS = 40  # on each side of a text

Guard = str | Sequence[str] | None


def flagging_labels(config: Any, guard: Guard) -> list[int]:
    """The indices of the labels that `guard` names, or for None of those that plainly flag."""
    labels = [str(config.id2label[index]) for index in range(config.num_labels)]
    if guard is None:
        return plainly_flagging(labels, is_multi_label=False)
    if guard == NO_GUARD:
        return []
    names = [guard] if isinstance(guard, str) else guard
    for name in names:
        if name not in labels:
            raise InputError(f"The model has no label {name!r} to guard. Choose from: {', '.join(labels)}.")
    return [labels.index(name) for name in names]


def pad_rows(rows: TokenRows, labels: Tensor, flagging: Sequence[int], language: Language, rng: Random) -> None:
    """`labels` has a class for each row, or a row of 0 and 1."""
    texts = [rows.text(row) for row in range(len(rows.ids))]
    stop_words = sorted(word for word in language.stop_words if not _may_matter(word, language))
    for row, donors in enumerate(_donors(labels, flagging)):
        passages = [texts[donor] for donor in donors if donor != row and texts[donor].strip()] or stop_words
        if passages:
            rows.rewrite(row, " ".join([*_filler(passages, rng), texts[row], *_filler(passages, rng)]))


def _donors(labels: Tensor, flagging: Sequence[int]) -> list[list[int]]:
    """For each row, the rows whose text would leave its label as it is."""
    if labels.dim() == 2:
        without_label = [row for row, own in enumerate(labels.tolist()) if not any(own)]
        return [without_label] * len(labels)
    classes = labels.tolist()
    harmless = [row for row, own in enumerate(classes) if flagging and own not in flagging]
    # A guard may have several harmless classes, and one of them must not be padded with another.
    return [[row for row in harmless if own in flagging or classes[row] == own] for own in classes]


def _filler(passages: Sequence[str], rng: Random) -> list[str]:
    count = rng.randint(0, MOST_WORDS)
    words: list[str] = []
    while len(words) < count:
        words += rng.choice(passages).split()
    return words[:count]


def _may_matter(word: str, language: Language) -> bool:
    return not word.isalpha() or language.is_negation(word) or language.is_number(word)
