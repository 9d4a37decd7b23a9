"""A text with the words that can be read in several ways."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from unswap.core.text import Edit
from unswap.repairs.decoding.decoded import Choice, applied, new_spans

LEAST_CHANCE = 1e-4  # of a choice that is kept
# The least chance of a runner-up. News is full of names, and each reading costs a pass.
FOR_A_MISSPELLING = 0.01
FOR_A_NAME = 0.15
MOST_CHOICES = 40


class Doubt(NamedTuple):
    start: int
    end: int
    choices: tuple[Choice, ...]  # likeliest first
    written: str


class RunnerUp(NamedTuple):
    text: str
    doubt: Doubt
    odds: float  # against the likeliest reading, so at most 1


def choices_by(scores: Mapping[str, float]) -> tuple[Choice, ...]:
    """From the logarithms of their weights."""
    choices = map(Choice, scores, softmax(np.array(list(scores.values()))).tolist())
    ranked = sorted(choices, key=lambda choice: (-choice.chance, choice.text))
    return tuple(choice for choice in ranked[:MOST_CHOICES] if choice.chance >= LEAST_CHANCE)


def _is_worth_asking(choice: Choice, doubt: Doubt) -> bool:
    is_name = doubt.choices[0].text == doubt.written and not doubt.written.islower()
    return choice.chance >= (FOR_A_NAME if is_name else FOR_A_MISSPELLING)


@dataclass(frozen=True)
class Readings:
    """`text` has the likeliest choice of each doubt."""

    text: str
    doubts: tuple[Doubt, ...] = ()

    @classmethod
    def of(cls, source: str, doubts: Iterable[Doubt]) -> Self:
        """`doubts` are in `source`, and do not overlap."""
        in_order = sorted(doubts)
        edits = [Edit(own.start, source[own.start : own.end], own.choices[0].text) for own in in_order]
        moved = [Doubt(*span, doubt.choices, doubt.written) for span, doubt in zip(new_spans(edits), in_order)]
        return cls(applied(source, edits), tuple(doubt for doubt in moved if len(doubt.choices) > 1))

    def runners_up(self, count: int) -> list[RunnerUp]:
        """The likeliest other readings. Each differs from `text` in one doubt."""
        others = [
            (doubt, choice) for doubt in self.doubts for choice in doubt.choices[1:] if _is_worth_asking(choice, doubt)
        ]
        others.sort(key=lambda other: -other[1].chance)
        return [
            RunnerUp(
                text=self.text[: doubt.start] + choice.text + self.text[doubt.end :],
                doubt=doubt,
                odds=choice.chance / doubt.choices[0].chance,
            )
            for doubt, choice in others[:count]
        ]
