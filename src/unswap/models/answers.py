"""Read what a user's function returns for one text, and work out what kind of scores it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unswap.core.decision import Decision

OUTPUTS = ("logits", "probabilities", "labels")


@dataclass(frozen=True)
class Named:
    """An answer that names its label. Whatever the score says, that label is the model's decision."""

    label: Any
    score: float = 1.0


Answer = Named | float | list[float] | dict[Any, float]


def read_answer(answer: Any) -> Answer:
    answer = answer.tolist() if hasattr(answer, "tolist") else answer
    if isinstance(answer, Mapping):
        return Named(answer["label"], answer.get("score", 1.0)) if "label" in answer else dict(answer)
    if isinstance(answer, list | tuple):
        if len(answer) == 1:
            return read_answer(answer[0])
        if answer and isinstance(answer[0], Mapping):
            return {entry["label"]: entry["score"] for entry in answer}
        return list(answer)
    if answer is None:
        raise ValueError("the answer is None")
    return answer if isinstance(answer, float) else Named(answer)


def scores_in(answer: Answer) -> np.ndarray | None:
    """Those of an answer that has a score for each of several labels."""
    if isinstance(answer, dict):
        return np.array(list(answer.values()), float)
    return np.array(answer, float) if isinstance(answer, list) else None


def are_probabilities(scores: np.ndarray, labels: int) -> bool:
    """Whether they could be shares of one whole. An answer may leave out some of the `labels`, and may be rounded."""
    rounding = 0.005 * len(scores) + 1e-9
    lacking = 1 - scores.sum()
    may_lack = 1 if len(scores) < labels else rounding
    return bool(scores.min() >= 0 and -rounding <= lacking <= may_lack)


def infer_output(answers: Sequence[Answer], labels: int) -> str | None:
    """None if the scores lie between 0 and 1 without adding up, as those of independent sigmoids do."""
    rows = [row for row in map(scores_in, answers) if row is not None and len(row) and not np.isnan(row).any()]
    if all(are_probabilities(row, labels) for row in rows):
        return "probabilities"
    if any(row.min() < 0 or row.max() > 1 + 1e-6 for row in rows):
        return "logits"
    return None


def with_winner(logits: np.ndarray, winner: int, decision: Decision) -> np.ndarray:
    """One text's `logits`, changed only if they would not pick `winner`, which the model is known to have picked."""
    standings = decision.standings(logits)
    deficit = np.delete(standings, winner).max() - standings[winner]
    if deficit < 0:
        return logits
    # The further behind its score was, the narrower its lead, so a search can still tell which way to go.
    lead = 1e-3 / (1 + min(deficit, 50))
    changed = np.array(logits, float)
    changed[winner] += deficit + lead
    return changed
