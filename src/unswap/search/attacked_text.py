"""One example, with what every attack on it shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from unswap.core.goal import Goal
from unswap.core.text import Edit, Input, Text
from unswap.search.context import AttackContext


@dataclass(kw_only=True)
class AttackedText:
    text: Text
    goal: Goal
    visible_span: tuple[int, int]  # the characters that the model reads
    clean_margin: float  # the attacker's, so below 0
    bare_wins: Sequence[Text] = ()  # against the same model without its defense
    harmless: Sequence[str] = ()  # for a guard: texts of the data's other labels, to pad with
    margins: dict[frozenset[Edit], float] = field(default_factory=dict)  # on the fast pass, by `Text.key`
    fits: dict[Edit, bool] = field(default_factory=dict)  # whether a synonym fits its context
    readings: dict[str, str] = field(default_factory=dict)  # what a defense would make of a word
    embeddings: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        value: Input,
        goal: Goal,
        clean_logits: np.ndarray,
        context: AttackContext,
        bare_wins: Sequence[Sequence[Edit]] = (),
        harmless: Sequence[str] = (),
    ) -> Self:
        text = context.language.parse(value)
        return cls(
            text=text,
            goal=goal,
            visible_span=context.classifier.visible_span(value),
            clean_margin=float(goal.margin(clean_logits)),
            bare_wins=[text.with_edits(edits) for edits in bare_wins],
            harmless=harmless,
        )
