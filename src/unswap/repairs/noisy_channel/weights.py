"""The noisy channel's weights: how much each piece of evidence says that a word was made from another.

In the plain channel, log-odds = log p(origin | context) + log p(word | origin) - log p(word | context). Here every term
has a weight, for each kind of edit. tools/fit_channel.py fits them to random edits of training text.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from unswap.repairs.noisy_channel.features import FeaturesAlone, FeaturesInContext

WEIGHTS_FILE = Path(__file__).with_name("channel.json")

EDIT_KINDS = SYNONYM, SPELLING, SPLIT, IN_CONTEXT = range(4)  # the last is from any word that fits the context

_WITHOUT_CONTEXT = FeaturesAlone._fields
_WITH_CONTEXT = FeaturesAlone._fields + FeaturesInContext._fields

NamedWeights = dict[str, list[float]]  # for each feature, a weight for each kind of edit


@dataclass(frozen=True)
class ChannelWeights:
    """Each array has a row for each kind of edit, and a column for each feature."""

    without_context: np.ndarray
    with_context: np.ndarray

    def log_odds_alone(self, kinds: np.ndarray, features: np.ndarray) -> np.ndarray:
        return (self.without_context[kinds] * features).sum(1)

    def log_odds_in_context(self, kinds: np.ndarray, features: np.ndarray) -> np.ndarray:
        return (self.with_context[kinds] * features).sum(1)

    @classmethod
    def from_json(cls, stored: dict[str, NamedWeights]) -> Self:
        return cls(
            without_context=_as_array(stored["without_context"], _WITHOUT_CONTEXT),
            with_context=_as_array(stored["with_context"], _WITH_CONTEXT),
        )

    def to_json(self) -> dict[str, NamedWeights]:
        return {
            "without_context": _by_name(self.without_context, _WITHOUT_CONTEXT),
            "with_context": _by_name(self.with_context, _WITH_CONTEXT),
        }


@cache
def built_in_weights() -> ChannelWeights:
    return ChannelWeights.from_json(json.loads(WEIGHTS_FILE.read_text(encoding="utf-8")))


def _as_array(weights: NamedWeights, names: Sequence[str]) -> np.ndarray:
    return np.array([weights[name] for name in names]).T


def _by_name(weights: np.ndarray, names: Sequence[str]) -> NamedWeights:
    columns = weights.astype(float).round(3).T.tolist()
    return dict(zip(names, columns, strict=True))
