"""Any function from texts to scores or labels as a `Classifier`."""

from asyncio import CancelledError
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np

from unswap.core.classifier import Description
from unswap.core.decision import Argmax, Decision, Independent, decide
from unswap.core.engine import ServiceError
from unswap.core.retries import Retrier
from unswap.core.text import Input, last_field
from unswap.core.time_limit import TimeLimit
from unswap.data.labels import spelled
from unswap.errors import InputError, RunError, choose
from unswap.models.answers import (
    OUTPUTS,
    Answer,
    Named,
    are_probabilities,
    infer_output,
    one_for_each,
    read_answer,
    scores_in,
    with_winner,
)
from unswap.models.independent import log_odds, may_be_independent, read_independent
from unswap.models.options import LoadOptions

BATCH = 256
# How far, in logits, a text's batch mates may move its scores before it is asked alone.
EXACT = 1e-3  # for a verdict
ROUGH = 0.1  # for steering a search
PROBES = ("It was good.", "It was bad.", "Terrible.", "WINNER! Claim your free prize now.")

_SAY_OUTPUT = (
    "If each label is scored on its own, say so with --output independent, and if the highest score wins, with "
    "--output logits. The function's `output` attribute does the same."
)


class FunctionClassifier:
    """`function` takes a list of texts and returns, for each, one of:

    a row of logits or probabilities; the probability of class 1; a label; or a mapping from label to score, also in
    the form of a text-classification pipeline. Without `labels`, they are learnt from its answers on `sample`, and
    from `hints` if those include every label that it answered with. Without `output`, its first answers settle that.
    Its first batch is compared with lone answers, and it is asked text by text if they differ.

    With the output "independent" it is a multi-label model, and returns each label's own probability, or the names of
    the labels that apply.
    """

    unknown = "[UNK]"
    bare = None

    def __init__(
        self,
        function: Callable[[list[Any]], Any],
        labels: Sequence[Any] | None = None,
        *,
        name: str | None = None,
        output: str | None = None,
        timeout: float | None = None,
        sample: Sequence[Input] = PROBES,
        hints: Sequence[str] = (),
    ) -> None:
        self.function = function
        self.name = name or getattr(function, "__qualname__", type(function).__name__)
        if output is None and isinstance(getattr(function, "output", None), str):
            output = function.output  # type: ignore[attr-defined]
        self.output: str | None = None
        self._is_output_declared = False
        self._batch_error: float | None = None  # until the first batch
        if output is not None:
            self.output = _known_output(output)
            self._is_output_declared = True
        if labels is None:
            labels = getattr(function, "labels", None)
        answers = None
        if labels is None:
            answers = self._answers_that_show_labels(sample, timeout)
            labels = self._labels_in(answers, hints)
        self.labels = [str(label) for label in labels]
        # Whatever stands in front of the model copies its decision, so that cannot wait for the first batch.
        if self.output is None and may_be_independent(self.labels) and self._are_independent(answers, sample, timeout):
            self.output = "independent"
        self.decision: Decision = Independent() if self.output == "independent" else Argmax()
        if len(self.labels) < (1 if self.output == "independent" else 2):
            raise InputError(f"{self.name} shows only the label {self.labels}. Name them all with --labels.")
        self._indices = {"false": 0, "true": 1}
        self._indices |= {str(index): index for index in range(len(self.labels))}
        self._indices |= {spelled(label).casefold(): index for index, label in enumerate(self.labels)}

    def declare_output(self, output: str) -> None:
        output = _known_output(output)
        if (output == "independent") != isinstance(self.decision, Independent):
            raise InputError(f"{self.name} is open already, so give --output {output} where it is first loaded.")
        self.output = output
        self._is_output_declared = True

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._logits_within(texts, EXACT)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._logits_within(texts, ROUGH)

    def gradients(self) -> None:
        return None

    def drafts(self) -> None:
        return None

    def visible_span(self, text: Input) -> tuple[int, int]:
        return 0, len(last_field(text))

    def truncates(self, text: Input) -> bool:
        return False

    def describe(self) -> Description:
        return Description(model=self.name, revision=None, output=self.output)

    def with_options(
        self, *, precision: str | None = None, labels: Sequence[Any] | None = None
    ) -> "FunctionClassifier":
        """A function has one precision, its own."""
        renamed = copy(self)
        renamed.labels = [str(label) for label in labels or self.labels]
        return renamed

    @property
    def _may_prove_logits(self) -> bool:
        return self.output == "probabilities" and not self._is_output_declared

    def _logits_within(self, texts: Sequence[Input], tolerance: float) -> np.ndarray:
        """In batches, unless those differ from lone answers by more than `tolerance`."""
        if self._batch_error is None and len(texts) > 1:
            together = self._batched_logits(texts, BATCH)
            self._batch_error = self._measure_batch_error(texts, together)
            if self._batch_error <= tolerance:
                return together
        may_batch = self._batch_error is None or self._batch_error <= tolerance
        return self._batched_logits(texts, BATCH if may_batch else 1)

    def _measure_batch_error(self, texts: Sequence[Input], together: np.ndarray) -> float:
        """Padding without a mask shows on the shortest text, and answers in another order at either end."""
        places = range(len(texts))
        shortest = min(places, key=lambda place: len(last_field(texts[place])))
        errors = [0.0]
        for place in sorted({places[0], places[-1], shortest}):
            with suppress(Exception, CancelledError):  # a passing failure, as it has just answered this text
                (alone,) = self._batched_logits([texts[place]], 1)
                error = float(np.abs(alone - together[place]).max())
                if error > EXACT and not self._repeats(texts[place], alone):
                    return 0.0  # it is random, and asking for one text at a time would not steady it
                errors.append(error)
        return max(errors)

    def _repeats(self, text: Input, logits: np.ndarray) -> bool:
        return np.allclose(self._batched_logits([text], 1), logits, rtol=0, atol=EXACT)

    def _batched_logits(self, texts: Sequence[Input], size: int) -> np.ndarray:
        answers: list[Answer] = []
        for start in range(0, len(texts), size):
            answers += self._call(texts[start : start + size])
        if answers and self.output is None:
            self.output = self._settle_output(answers)
        elif self._may_prove_logits and infer_output(answers, len(self.labels)) == "logits":
            self.output = "logits"  # its rows had added up to 1 by chance, and the highest won either way
        return np.array([self._logits(answer) for answer in answers]).reshape(len(texts), len(self.labels))

    def _call(self, texts: Sequence[Input]) -> list[Answer]:
        try:
            returned = self.function(list(texts))
            answers = one_for_each(returned, len(texts))
        except SystemExit as error:
            raise RunError(f"{self.name} tried to end the program, with the exit code {error.code}.") from error
        if returned is None:
            raise ValueError("the answer is None")
        if answers is None:
            raise InputError(
                f"{self.name} must take a list of texts and return one answer for each, not {returned!r:.60}."
            )
        read = read_independent if self.output == "independent" else read_answer
        return [read(answer) for answer in answers]

    def _probe_answers(self, texts: Sequence[Input] = PROBES) -> list[Answer]:
        """A function may know only its own data, or take only pairs, so a failure on these texts means nothing."""
        answers: list[Answer] = []
        for text in texts:
            with suppress(Exception, CancelledError):
                answers += self._call([text])
        return answers

    def _answers_that_show_labels(self, sample: Sequence[Input], timeout: float | None) -> list[Answer]:
        retrier = Retrier([self._call], TimeLimit(timeout))
        found = retrier.each(self._call, sample[:1])
        if not isinstance(found[0], list | float):  # only a row shows every label at once
            found += retrier.each(self._call, sample[1:])
        if not _answered(found):
            raise RunError(f"{self.name} failed on every text tried. The first error: {found[0]}")
        return _answered(found)

    def _labels_in(self, answers: Sequence[Answer], hints: Sequence[str]) -> list[str]:
        is_independent = self.output == "independent"
        if isinstance(answers[0], list | float):
            count = np.size(answers[0]) if is_independent else max(np.size(answers[0]), 2)
            return [str(index) for index in range(count)]

        seen: set[str] = set()
        for answer in answers:
            if isinstance(answer, dict):
                seen |= set(map(str, answer))
            elif isinstance(answer, Named):
                seen.add(str(answer.label))
        look_independent = len(seen) > 1 and may_be_independent(list(seen)) and not infer_output(answers, len(seen))
        if is_independent or look_independent:
            return sorted(seen)  # a file's "clean" or "toxic|insult" is no label of such a model
        hinted = {hint.casefold(): hint for hint in hints}
        if {label.casefold() for label in seen} <= hinted.keys():
            return sorted(hinted.values())
        return ["0", "1"] if seen <= {"0", "1", "False", "True"} else sorted(seen)

    def _are_independent(self, answers: list[Answer] | None, sample: Sequence[Input], timeout: float | None) -> bool:
        """One high score and a few low ones add up to about 1 by chance, so harmless texts are tried too."""
        if answers is None:
            answers = _answered(Retrier([self._call], TimeLimit(timeout)).each(self._call, sample))
        has_rows = any(scores_in(answer) is not None for answer in answers)
        if has_rows and infer_output(answers, len(self.labels)) != "logits":
            answers = answers + self._probe_answers()
        return infer_output(answers, len(self.labels)) is None

    def _settle_output(self, answers: list[Answer]) -> str:
        output = infer_output(answers, len(self.labels))
        if output is None or len(answers) < len(PROBES):
            output = infer_output(answers + self._probe_answers(), len(self.labels))
        if output is None:
            raise InputError(
                f"The scores of {self.name} lie between 0 and 1 but do not add up to 1, so they look independent of "
                f"each other. {_SAY_OUTPUT}"
            )
        return output

    def _logits(self, answer: Answer) -> np.ndarray:
        if self.output == "independent":
            return self._independent_logits(answer)
        if isinstance(answer, Named):
            return self._named_logits(answer)
        if self.output == "labels":
            return self._named_logits(Named(answer))
        scores = self._two_sided(answer) if isinstance(answer, float) else self._row(answer)
        logits = _finite(scores) if self.output == "logits" else _log(_finite(scores))
        # A tie goes to the first label. It needs a lead, or a text that an attack moved there would count as robust.
        return with_winner(logits, int(decide(self.decision, logits)), self.decision)

    def _independent_logits(self, answer: Answer) -> np.ndarray:
        scores = np.zeros(len(self.labels))  # a label that the answer leaves out does not apply
        if isinstance(answer, dict):
            scores[[self._index(label) for label in answer]] = scores_in(answer)
        elif np.shape(answer) == scores.shape:  # type: ignore[arg-type]
            scores[:] = scores_in(answer)
        else:
            raise InputError(f"{self.name} returned {answer!r:.60} for a text, and has {len(self.labels)} labels.")
        if _finite(scores).min() < 0 or scores.max() > 1:
            raise InputError(
                f"{self.name} returned {scores.round(3).tolist()}, and independent scores are probabilities. "
                "If those are log-odds, return their sigmoid. If the highest wins, say so with --output logits."
            )
        return log_odds(scores)

    def _named_logits(self, answer: Named) -> np.ndarray:
        winner = self._index(answer.label)
        if 0 <= answer.score <= 1:
            scores = np.full(len(self.labels), (1 - answer.score) / (len(self.labels) - 1))
            scores[winner] = answer.score
            logits = _log(scores)
        else:
            logits = np.zeros(len(self.labels))
            logits[winner] = answer.score
        return with_winner(_finite(logits), winner, self.decision)

    def _two_sided(self, score: float) -> np.ndarray:
        if len(self.labels) != 2:
            raise InputError(f"{self.name} returned one score for a text, and has {len(self.labels)} labels.")
        if self.output == "logits":
            return np.array([0, score])
        if score < 0 or score > 1:
            raise InputError(
                f"{self.name} returned {score}, and one number is the probability of class 1. If it is the log-odds, "
                "say so with --output logits. A regression model has no classes to audit."
            )
        return np.array([1 - score, score])

    def _row(self, answer: list[float] | dict[Any, float]) -> np.ndarray:
        given = scores_in(answer)
        assert given is not None
        may_be_partial = isinstance(answer, dict) and self.output == "probabilities"
        if given.ndim != 1 or not (len(given) == len(self.labels) or (may_be_partial and len(given))):
            raise InputError(f"{self.name} returned {given.size} scores for a text, and has {len(self.labels)} labels.")
        if self.output == "probabilities" and not (np.isnan(given).any() or are_probabilities(given, len(self.labels))):
            raise InputError(
                f"{self.name} gave probabilities, and then {given.round(3).tolist()}, which do not add up to 1. "
                f"{_SAY_OUTPUT}"
            )
        if isinstance(answer, list):
            return given
        left_out = max(len(self.labels) - len(answer), 1)
        scores = np.full(len(self.labels), (1 - given.sum()) / left_out)
        scores[[self._index(label) for label in answer]] = given
        return scores

    def _index(self, label: Any) -> int:
        key = spelled(label).casefold()
        if key not in self._indices:
            raise InputError(f"{self.name} answered {label!r}, not one of {self.labels}. Name them all with --labels.")
        return self._indices[key]


def open_function(model: Any, options: LoadOptions) -> FunctionClassifier | None:
    if not callable(model):
        return None
    return FunctionClassifier(
        model,
        options.labels,
        name=options.name,
        output=options.output,
        timeout=options.timeout,
        sample=options.sample or PROBES,
        hints=options.hints,
    )


def _known_output(output: str) -> str:
    return choose("output", output, dict(zip(OUTPUTS, OUTPUTS)))


def _answered(found: Sequence[Answer | ServiceError]) -> list[Answer]:
    return [answer for answer in found if not isinstance(answer, ServiceError)]


def _finite(scores: np.ndarray) -> np.ndarray:
    if np.isnan(scores).any():
        raise ValueError("the scores are not numbers")
    return scores.clip(-1e30, 1e30)


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities.clip(min=1e-300))
