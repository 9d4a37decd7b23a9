"""All that stands behind the routes: the models, their queues and their health."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException

from unswap.core.classifier import Classifier
from unswap.core.text import Input
from unswap.defending import defend
from unswap.defenses.defended import split_off_repair
from unswap.errors import InputError
from unswap.repairs.repair import Repair
from unswap.serving.batcher import Batcher, Queue, Task
from unswap.serving.health import STUCK, Health
from unswap.serving.limits import ServerLimits
from unswap.serving.metrics import Metrics
from unswap.serving.model_thread import ModelThread
from unswap.serving.predictor import Predictor, failure_name
from unswap.serving.schemas import PredictRequest, RepairRequest


class Backend:
    """Either `classifier` or `defense` may be missing. `defense` is an open repair, or what `unswap.defend` takes."""

    def __init__(self, classifier: Classifier | None, defense: Any, limits: ServerLimits, guard: Any = None) -> None:
        repair, classifier = _repair_and_rest(classifier, defense, guard)
        self.limits = limits
        self.metrics = Metrics()
        self.thread = ModelThread(limits.model_timeout)
        self.predictor = Predictor(classifier, repair, self.metrics.suspicion.observe)
        self.batcher = Batcher(self.thread, limits.max_queue, self.metrics.batch.observe)
        self.health = Health(self.thread, self.predictor.can_answer)
        self.metrics.queue.set_function(self.batcher.places_taken)

    def warm(self) -> None:
        self.thread.submit(self.predictor.warm).result()
        self.health.start()

    def check_room(self, queue: Queue) -> None:
        if self.thread.is_stuck:
            raise HTTPException(503, STUCK)
        if queue.is_full:
            raise HTTPException(429, "The queue is full. Try again shortly.")

    async def predict(self, request: PredictRequest) -> Any:
        texts = request.texts
        task = partial(self.predictor.predicting, raw_scores=request.raw_scores, truncate=request.truncate is not False)
        answers = await self._answer(task, texts)
        self.health.record_answer(texts[0])
        return answers if request.is_batch else answers[0]

    async def repair(self, request: RepairRequest) -> Any:
        texts = request.texts
        answers = await self._answer(self.predictor.repairing, texts)
        if not self.predictor.classifier:  # a repaired text says nothing of the classifier's health
            self.health.record_answer(texts[0])
        return answers if request.is_batch else answers[0]

    async def _answer(self, task: Task, texts: Sequence[Input]) -> list[Any]:
        self.check_room(self.batcher.queue_for(texts))
        try:
            return await self.batcher.submit(task, texts)
        except HTTPException:
            raise
        except Exception as error:
            self.health.record_failure()
            message = f"The model failed on a request, with {failure_name(error)}."
            logging.getLogger("uvicorn.error").error(message)
            raise HTTPException(424, message) from None


def _repair_and_rest(
    classifier: Classifier | None, defense: Any, guard: Any
) -> tuple[Repair | None, Classifier | None]:
    """The repair that a text meets first, which /repair serves, and the classifier behind it."""
    if classifier is None:
        if not callable(defense):
            raise InputError("Only a single repair can be served alone. Name a model too.")
        return defense, None
    if not defense:
        return split_off_repair(classifier)
    if classifier.bare is not None:
        raise InputError("The model has a defense of its own. Leave out --repair, or serve the bare model.")
    return split_off_repair(defend(classifier, defense, guard=guard))
