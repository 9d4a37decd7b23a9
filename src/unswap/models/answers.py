"""Read what a user's function returns for one text, and work out what kind of scores it gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unswap.core.decision import Decision
from unswap.errors import InputError

OUTPUTS = ("logits", "probabilities", "labels", "independent")
HALF_PRECISION = 0.01  # by which probabilities that were computed in 16 bits may miss a sum of 1
NARROW_LEAD = 1e-3  # in logits, for a label that the model picks although its score is not the highest
FAR_BEHIND = 50  # in logits; the lead stays wide enough for the referee up to here


@dataclass(frozen=True)
class Named:
    """An answer that names its label. Whatever the score says, that label is the model's decision."""

    label: Any
    score: float = 1.0


Answer = Named | float | list[float] | dict[Any, float]


def one_for_each(answers: Any, texts: int) -> list[Any] | None:
    """What a function returned, as a list with one entry for each of that many texts. None if it is no such thing."""
    answers = list(answers) if isinstance(answers, Iterator) else _plain(answers)
    if _is_by_label(answers, texts):
        return [dict(zip(answers, scores)) for scores in zip(*map(_plain, answers.values()))]
    if texts == 1 and _is_squeezed(answers):
        return [answers]
    is_whole = isinstance(answers, list | tuple) and len(answers) == texts
    return list(answers) if is_whole else None


def _is_by_label(answers: Any, texts: int) -> bool:
    """Whether this maps each label to a list of every text's score, as Detoxify's answer does."""
    if not isinstance(answers, Mapping) or not answers:
        return False
    columns = list(map(_plain, answers.values()))
    if not all(isinstance(column, list) and len(column) == texts for column in columns):
        return False
    return all(isinstance(_plain(score), float | bool) for column in columns for score in column)


def _is_squeezed(answers: Any) -> bool:
    """Whether these are one text's scores. A tensor's `squeeze()` drops the list around them."""
    if isinstance(answers, list):
        return len(answers) > 1 and all(isinstance(score, float) for score in answers)
    return isinstance(answers, float)


def read_answer(answer: Any) -> Answer:
    answer = _plain(answer)
    if answer is None:
        raise ValueError("the answer is None")
    if isinstance(answer, Mapping):
        return _read_mapping(answer)
    if isinstance(answer, list | tuple):
        return _read_sequence(answer)
    return answer if isinstance(answer, float) else Named(answer)


def _read_mapping(answer: Mapping[Any, Any]) -> Answer:
    if "label" in answer:
        score = answer.get("score")
        return Named(answer["label"]) if score is None else Named(answer["label"], float(score))
    if "labels" in answer and "scores" in answer:  # as a zero-shot pipeline answers
        return dict(zip(answer["labels"], answer["scores"], strict=True))
    values = [_plain(value) for value in answer.values() if value is not None]
    are_flags = all(isinstance(value, bool) for value in values)
    if not (are_flags or all(map(_is_score, values))):
        raise InputError(f"Cannot tell the label in the answer {answer!r:.80}. Return it under the key 'label'.")
    return dict(answer)


def _read_sequence(answer: Sequence[Any]) -> Answer:
    if len(answer) == 1:
        return read_answer(answer[0])
    if _is_label_and_score(answer):
        return Named(answer[0], float(answer[1]))
    if answer and isinstance(answer[0], Mapping):
        return {entry["label"]: entry["score"] for entry in answer}
    if answer and all(map(_is_label_and_score, answer)):
        return dict(answer)
    if answer and all(isinstance(item, str) and item[:1].isalpha() for item in answer):
        raise InputError(f"The answer {answer!r:.80} names several labels. If all apply, say --output independent.")
    return list(answer)


def _is_label_and_score(pair: Any) -> bool:
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        return False
    label, score = map(_plain, pair)
    return isinstance(label, str | bool) and _is_score(score)


def _is_score(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _plain(value: Any) -> Any:
    """Python's own numbers and lists, for NumPy's, PyTorch's or pandas'."""
    return value.tolist() if hasattr(value, "tolist") else value


def scores_in(answer: Answer) -> np.ndarray | None:
    """Those of an answer that has a score for each of several labels."""
    if isinstance(answer, dict):
        return np.array(list(answer.values()), float)
    return np.array(answer, float) if isinstance(answer, list) else None


def are_probabilities(scores: np.ndarray, labels: int) -> bool:
    """Whether they could be shares of one whole. An answer may leave out some of the `labels`, and may be rounded."""
    rounding = _rounding_error(scores)
    lacking = 1 - scores.sum()
    may_lack = 1 if len(scores) < labels else rounding
    return bool(scores.min() >= 0 and -rounding <= lacking <= may_lack)


def _rounding_error(scores: np.ndarray) -> float:
    """The most by which rounding can have moved their sum."""
    for decimals in 2, 3:
        if np.allclose(scores, scores.round(decimals), rtol=0, atol=1e-7):
            each = 0.5 * 10**-decimals
            return max(each * len(scores), HALF_PRECISION) + 1e-9
    return HALF_PRECISION


def infer_output(answers: Sequence[Answer], labels: int) -> str | None:
    """None if the scores lie between 0 and 1 without adding up, as those of independent sigmoids do."""
    rows = [row for row in map(scores_in, answers) if row is not None and len(row) and not np.isnan(row).any()]
    if all(are_probabilities(row, labels) for row in rows):
        return "probabilities"
    if any(row.min() < 0 or row.max() > 1 + 1e-6 for row in rows):
        return "logits"
    return None


def with_flags(log_odds: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """`log_odds`, changed only where they would not give `flags`, which the model is known to have given."""
    side = np.where(flags, 1, -1)
    return np.where(log_odds * side > 0, log_odds, side * _narrow_lead(np.abs(log_odds)))


def with_winner(logits: np.ndarray, winner: int, decision: Decision) -> np.ndarray:
    """One text's `logits`, changed only if they would not pick `winner`, which the model is known to have picked."""
    standings = decision.standings(logits)
    if np.count_nonzero(standings >= standings[winner]) == 1:
        return logits
    deficit = standings.max() - standings[winner]
    changed = np.array(logits, float)
    changed[winner] += deficit + _narrow_lead(deficit)
    return changed


def _narrow_lead(deficit: np.ndarray) -> np.ndarray:
    """The further behind a score was, the narrower its lead, so a search can still tell which way to go."""
    return NARROW_LEAD / (1 + np.minimum(deficit, FAR_BEHIND))
