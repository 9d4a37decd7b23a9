"""Put texts into a request's JSON, and find their answers in the reply's."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from unswap.core.decision import Argmax, probabilities, sigmoid
from unswap.core.text import Input
from unswap.errors import InputError, excerpt
from unswap.models.answers import are_probabilities, with_flags, with_winner
from unswap.models.described import TEXT, single
from unswap.models.independent import LEAST_PROBABILITY, log_odds

TEXTS = "{texts}"
EACH = "*"


class ShapeError(ValueError):
    """A reply is not as it was described."""


class Shape(Protocol):
    takes_batches: bool

    def body(self, texts: Sequence[Input]) -> Any: ...

    def answers(self, reply: Any) -> Any:
        """A list, with what `read_answer` takes for each text."""


class OwnShape:
    """That of /predict in `unswap serve`. `output` is what the user says that the scores are."""

    takes_batches = True

    def __init__(self, output: str | None) -> None:
        self.output = output

    def body(self, texts: Sequence[Input]) -> Any:
        return {"inputs": [[text] if isinstance(text, str) else list(text) for text in texts]}

    def answers(self, reply: Any) -> Any:
        try:
            return [self._as_decided(entries) for entries in reply]
        except (LookupError, TypeError, ValueError):
            raise ShapeError(f"{excerpt(reply)} is not what `unswap serve` answers") from None

    def _as_decided(self, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Each label's score, moved only where the server's cut-off decides otherwise than the scores would."""
        scores = np.array([entry["score"] for entry in entries], float)
        if "flagged" in entries[0]:
            scores = sigmoid(with_flags(log_odds(scores), np.array([entry["flagged"] for entry in entries])))
        elif self._picks_one(scores) and scores[0] <= scores[1:].max(initial=0):  # its pick is listed first
            scores = probabilities(with_winner(np.log(scores.clip(min=LEAST_PROBABILITY)), 0, Argmax()))
        return [{"label": entry["label"], "score": score} for entry, score in zip(entries, scores.tolist())]

    def _picks_one(self, scores: np.ndarray) -> bool:
        return self.output != "independent" and are_probabilities(scores, len(scores))


class MappedShape:
    """`request` and `answer` are as for `Endpoint`."""

    def __init__(self, request: Any, answer: str, output: str | None) -> None:
        self.request = request
        self.answer = answer
        self.output = output
        try:
            written = json.dumps(request, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"`request` must be JSON: {error}.") from None
        self.takes_batches = json.dumps(TEXTS) in written
        if self.takes_batches == (TEXT in written):
            raise InputError(f'`request` needs either the value "{TEXTS}" for a batch, or {TEXT} within a string.')

    def body(self, texts: Sequence[Input]) -> Any:
        if self.takes_batches:
            return with_strings(self.request, lambda string: list(texts) if string == TEXTS else string)
        text = single(texts[0], f"A request with {TEXT}")
        return with_strings(self.request, lambda string: string.replace(TEXT, text))

    def answers(self, reply: Any) -> Any:
        found = _at(reply, self.answer.split(".") if self.answer else [])
        if not self.takes_batches:
            found = [found]
        return list(map(self._as_score, found)) if isinstance(found, list) else found

    def _as_score(self, answer: Any) -> Any:
        """JSON does not tell the score 1.0 from the class 1."""
        return float(answer) if type(answer) is int and self.output != "labels" else answer


def with_strings(value: Any, change: Callable[[str], Any], *, keys_too: bool = False) -> Any:
    """A copy of a JSON value, with `change` applied to each string in it."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        keys = map(change, value) if keys_too else value
        return {key: with_strings(part, change, keys_too=keys_too) for key, part in zip(keys, value.values())}
    if isinstance(value, list | tuple):
        return [with_strings(part, change, keys_too=keys_too) for part in value]
    return value


def _at(value: Any, steps: Sequence[str]) -> Any:
    if not steps:
        return value
    step, *rest = steps
    if isinstance(value, dict) and step in value:
        return _at(value[step], rest)
    if isinstance(value, list) and step == EACH:
        return [_at(item, rest) for item in value]
    if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        return _at(value[int(step)], rest)
    raise ShapeError(f"there is no {step!r} in {excerpt(value)}")
