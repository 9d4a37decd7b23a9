"""Share labelled rows out three ways: to fit defenses, to choose among them, and to audit the choice."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import regex

from unswap.core.text import fields
from unswap.data.examples import Example
from unswap.errors import InputError
from unswap.models.guard import FLAGGED, PASSED
from unswap.results.settings import digest

HELD_BACK = 0.2  # of each label's texts for validation, and as much for the test
FEWEST = 20  # texts in each part; for a guard, half as many of each label

Identity = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Rows:
    """No text is in two parts, or twice in one. Each part is in a seeded random order."""

    training: list[Example]
    validation: list[Example]
    test: list[Example]

    def digest(self) -> str:
        """Of the rows that decide which defense is kept."""
        return digest([contents(self.training), contents(self.validation)])

    def __str__(self) -> str:
        return (
            f"{len(self.training):,} different texts to fit defenses, {len(self.validation):,} to choose among them, "
            f"and {len(self.test):,} for the audit"
        )


def split(
    data: Sequence[Example],
    validation: Sequence[Example] | None,
    test: Sequence[Example] | None,
    *,
    most: int,
    is_guard: bool,
) -> Rows:
    """A part that is None is taken from `data`. A text that several have goes to the test, or else to validation.

    The validation and test parts get at most `most` texts, or for a guard as many of each of its two labels.
    """
    given_test = _distinct(test or (), without=())
    given_validation = _distinct(validation or (), without=given_test)
    training = _distinct(data, without=given_test + given_validation)
    limits = _limits(training, most, is_guard=is_guard)
    sizes = {label: min(round(HELD_BACK * count), limits[label]) for label, count in _counts(training).items()}
    if test is None:
        own_test, training = _take(sizes, training)
    else:
        own_test, _ = _take(_limits(given_test, most, is_guard=is_guard), given_test)
    if validation is None:
        own_validation, training = _take(sizes, training)
    else:
        own_validation, _ = _take(_limits(given_validation, most, is_guard=is_guard), given_validation)
    rows = Rows(training=training, validation=own_validation, test=own_test)
    _check_enough(rows, is_guard=is_guard)
    return rows


def contents(examples: Iterable[Example]) -> list[object]:
    return [(example.text, example.label, example.label_index) for example in examples]


def _identity(example: Example) -> Identity:
    """Equal for texts that differ only in letter case, spacing, punctuation and Unicode's normal forms."""
    parts = [unicodedata.normalize("NFKC", part).casefold() for part in fields(example.text).values()]
    return tuple(" ".join(regex.findall(r"\w+", part)) or part.strip() for part in parts)


def _distinct(examples: Iterable[Example], without: Sequence[Example]) -> list[Example]:
    """One copy of each text, with the label that most of its copies have."""
    copies = defaultdict(list)
    for example in examples:
        copies[_identity(example)].append(example)
    for example in without:
        copies.pop(_identity(example), None)
    return sorted(map(_with_commonest_label, copies.values()), key=lambda example: example.priority)


def _with_commonest_label(copies: Sequence[Example]) -> Example:
    counts = _counts(copies)
    return max(copies, key=lambda example: counts[example.label_index])


def _counts(examples: Iterable[Example]) -> Counter[int]:
    return Counter(example.label_index for example in examples)


def _limits(examples: Sequence[Example], most: int, *, is_guard: bool) -> dict[int, int]:
    """Accuracy needs the labels in their real shares. A guard's figures are each of one label, which may be rare."""
    counts = _counts(examples)
    if is_guard:
        return dict.fromkeys(counts, most)
    return {label: round(most * count / len(examples)) for label, count in counts.items()}


def _take(sizes: dict[int, int], examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
    """The first so many of each label, and the rest."""
    taken = []
    rest = []
    room = Counter(sizes)
    for example in examples:
        if room[example.label_index] > 0:
            room[example.label_index] -= 1
            taken.append(example)
        else:
            rest.append(example)
    return taken, rest


def _check_enough(rows: Rows, *, is_guard: bool) -> None:
    parts = {"to fit defenses": rows.training, "to choose among them": rows.validation, "for the audit": rows.test}
    for purpose, part in parts.items():
        counts = _counts(part)
        if is_guard and min(counts[FLAGGED], counts[PASSED]) < FEWEST // 2:
            raise InputError(
                f"Too few rows: {counts[FLAGGED]:,} different texts to flag and {counts[PASSED]:,} harmless ones are "
                f"left {purpose}, which takes {FEWEST // 2} of each. One file needs {FEWEST / 2 / HELD_BACK:.0f} of "
                "each, and hundreds do far better."
            )
        if len(part) < FEWEST:
            raise InputError(
                f"Too few rows: {len(part):,} different texts are left {purpose}, which takes {FEWEST}. One file "
                f"needs about {FEWEST / HELD_BACK:.0f}, and thousands do far better."
            )
        if len(counts) < 2:
            raise InputError(f"All {len(part):,} texts {purpose} have one label. Hardening needs rows of two or more.")
