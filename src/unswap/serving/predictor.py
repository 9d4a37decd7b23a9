"""What the model thread does with a request's texts: repair them, then classify them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from starlette.exceptions import HTTPException

from unswap.core import engine
from unswap.core.classifier import Classifier
from unswap.core.decision import ranked
from unswap.core.engine import Request, Search, ServiceError
from unswap.core.text import Input, last_field, with_last_field
from unswap.defenses.defended import defenses_of
from unswap.defenses.pooled import Pooled
from unswap.errors import InputError
from unswap.models.cutoffs import scores_of
from unswap.repairs.repair import Repair, Repaired

# Plain inputs that a working model should answer. Some functions take only long texts, or only pairs.
PROBES: tuple[Input, ...] = (
    "It was good.",
    "The parcel came on Monday, two days late, and the box was badly dented, so I am sending it back.",
    ("It was good.", "It was bad."),
)


class Predictor:
    """Either `classifier` or `repair` may be missing. `on_suspicion` is told that of each caller's text."""

    def __init__(
        self, classifier: Classifier | None, repair: Repair | None, on_suspicion: Callable[[float], None]
    ) -> None:
        self.classifier = classifier
        self.repair = repair
        self.on_suspicion = on_suspicion
        # A pooled repair is a part of the classifier, which reads the texts as they came.
        defenses = defenses_of(classifier) if classifier else []
        self._is_pooled = any(isinstance(own, Pooled) and own.repair is repair for own in defenses)
        self._exact_logits: engine.Service
        # The engine merges requests to the same object, so each is made once.
        self._repair = _contained(lambda texts: repair and repair(texts))
        self._suspicions = _contained(lambda texts: repair.quick_suspicions(texts))  # type: ignore[union-attr]
        self._logits = _contained(lambda texts: self._exact_logits(texts))
        self._truncates = _contained(lambda texts: classifier and [classifier.truncates(text) for text in texts])

    def warm(self) -> None:
        """Load the models, so that a fault in their settings stops the start and not a request."""
        if self.repair:
            self.repair.describe()
        if not self.classifier:
            return
        is_fast_pass_exact = self.classifier.describe().precision == "fp32"
        self._exact_logits = self.classifier.fast_logits if is_fast_pass_exact else self.classifier.logits
        try:
            self._exact_logits(list(PROBES[:2]))
        except InputError:
            raise
        except (Exception, SystemExit):  # it may still answer its callers' texts
            pass

    def can_answer(self, text: Input) -> bool:
        """Whether every model works on `text`. The metrics do not count it."""
        if self.classifier:
            search = self.predicting([text], is_counted=False)
        else:
            search = self.repairing([text], is_counted=False)
        with suppress(Exception):
            list(engine.run([search]))
            return True
        return False

    def repairing(self, texts: Sequence[Input], *, is_counted: bool = True) -> Search[list[Any]]:
        results = yield from self._repaired(texts, is_counted)
        return [result.to_json() for result in results]

    def predicting(
        self, texts: Sequence[Input], *, raw_scores: bool = False, truncate: bool = True, is_counted: bool = True
    ) -> Search[list[Any]]:
        assert self.classifier
        if self._is_pooled and is_counted:
            for suspicion in (yield Request(self._suspicions, [last_field(text) for text in texts])):
                self.on_suspicion(suspicion)
        if self.repair and not self._is_pooled:
            results = yield from self._repaired(texts, is_counted)
            texts = [with_last_field(text, result.text) for text, result in zip(texts, results)]
        if not truncate:
            is_cut = yield Request(self._truncates, texts)
            if any(is_cut):
                raise HTTPException(413, "The model would read only part of a text, and 'truncate' is false.")
        logits = np.array((yield Request(self._logits, texts)), float)
        if not np.isfinite(logits).all():
            raise ServiceError("non-finite-scores")
        scores = logits if raw_scores else scores_of(self.classifier, logits)
        return [
            ranked(self.classifier.labels, self.classifier.decision, own_logits, own_scores)
            for own_logits, own_scores in zip(logits, scores)
        ]

    def _repaired(self, texts: Sequence[Input], is_counted: bool) -> Search[Sequence[Repaired]]:
        results = yield Request(self._repair, [last_field(text) for text in texts])
        for result in results:
            if is_counted and result.suspicion is not None:
                self.on_suspicion(result.suspicion)
        return results


def failure_name(error: Exception) -> str:
    """The kind of failure, without its message, which could quote a text."""
    if isinstance(error, ServiceError):
        return str(error).rpartition(" ")[2]
    return type(error).__name__


def _contained(service: engine.Service) -> engine.Service:
    """The engine lets some errors end a whole run. Here each must fail one request, and quote none of its text."""

    def answer(items: Any) -> Any:
        try:
            return service(items)
        except BaseException as error:  # signals reach only the main thread, so this came from the model
            raise RuntimeError(type(error).__name__) from None

    return answer
