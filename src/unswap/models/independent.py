"""Read the answers of a function that scores each label on its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from unswap.models.answers import NARROW_LEAD, Answer, Named, read_answer
from unswap.models.flagging import is_named_like_a_guard, plainly_flagging

LEAST_PROBABILITY = 1e-300


def may_be_independent(labels: Sequence[str]) -> bool:
    """Whether these are named like a moderation model's. Beside "ham" or "safe", the labels are a choice."""
    none_is_harmless = len(plainly_flagging(labels, is_multi_label=True)) == len(labels)
    return none_is_harmless and any(map(is_named_like_a_guard, labels))


def read_independent(answer: Any) -> list[float] | dict[Any, float]:
    """One text's probabilities, in order or by label. A label that is only named has 1."""
    if isinstance(answer, set | frozenset):
        answer = sorted(answer)
    if isinstance(answer, list | tuple) and all(isinstance(label, str) for label in answer):
        return dict.fromkeys(answer, 1.0)
    return _as_scores(read_answer(answer))


def _as_scores(answer: Answer) -> list[float] | dict[Any, float]:
    if isinstance(answer, Named):
        return {answer.label: answer.score}
    return [answer] if isinstance(answer, float) else answer


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Exactly a half is not flagged. It needs a lead, or a text that an attack moved there would count as caught."""
    found = np.log(probabilities.clip(min=LEAST_PROBABILITY)) - np.log((1 - probabilities).clip(min=LEAST_PROBABILITY))
    return np.where(found == 0, -NARROW_LEAD, found)
