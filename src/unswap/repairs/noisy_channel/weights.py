"""The noisy channel's weights: how much each piece of evidence says that a word was made from another.

In the plain channel, log-odds = log p(origin | context) + log p(word | origin) - log p(word | context). Here every term
has a weight, for each kind of edit. tools/fit_channel.py fits them to random edits of training text.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

WEIGHTS = Path(__file__).with_name("channel.json")

KINDS = ("synonym", "spelling", "split")
SYNONYM, SPELLING, SPLIT = range(len(KINDS))
ALONE = (
    "constant word_share word_share_if_common word_unseen word_in_wordnet word_is_stop word_length "
    "origin_share origin_share_if_common origin_is_stop origin_in_wordnet "
    "cosine cosine_if_near wordnet_synonyms same_tag no_new_letter"
)
IN_CONTEXT = "word_fit word_fit_if_poor word_in_pieces first_piece_fit origin_fit origin_in_pieces capitalised"
_COLUMNS = {"without_context": ALONE.split(), "with_context": f"{ALONE} {IN_CONTEXT}".split()}


@dataclass(frozen=True)
class Channel:
    """Each has a row of weights for each kind. `with_context` has ALONE's columns and then IN_CONTEXT's."""

    without_context: np.ndarray
    with_context: np.ndarray

    def alone(self, kinds: np.ndarray, features: np.ndarray) -> np.ndarray:
        return (self.without_context[kinds] * features).sum(1)

    def in_context(self, kinds: np.ndarray, features: np.ndarray) -> np.ndarray:
        return (self.with_context[kinds] * features).sum(1)

    @classmethod
    def from_json(cls, stored: dict[str, dict[str, list[float]]]) -> Self:
        return cls(*(np.array([stored[part][name] for name in names]).T for part, names in _COLUMNS.items()))

    def to_json(self) -> dict[str, dict[str, list[float]]]:
        rounded = {part: getattr(self, part).astype(float).round(3).T.tolist() for part in _COLUMNS}
        return {part: dict(zip(names, rounded[part], strict=True)) for part, names in _COLUMNS.items()}


@cache
def fitted_channel() -> Channel:
    return Channel.from_json(json.loads(WEIGHTS.read_text(encoding="utf-8")))
