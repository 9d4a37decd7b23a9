"""What every attack on one example shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unswap.goal import Goal
from unswap.text import Text


@dataclass
class Subject:
    text: Text
    goal: Goal
    reach: tuple[int, int]
    margin: float  # the attacker's, on the clean text
    hints: Sequence[Text] = ()  # wins against the same model without its defense
    scores: dict[Any, float] = field(default_factory=dict)
    embeddings: dict[Any, np.ndarray] = field(default_factory=dict)
