"""The routes, and the search that answers each."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from unswap.classifier import Classifier
from unswap.decision import probabilities, ranked
from unswap.engine import Request, Search, ServiceError
from unswap.errors import InputError
from unswap.repairs.repair import Repair, Repaired
from unswap.serving import schemas
from unswap.serving.batcher import Batcher, contained
from unswap.serving.middleware import OVERLOADED, Gate, Metrics
from unswap.text import MAX_CHARACTERS, Input, encodable, fields, last_field, with_last_field
from unswap.version import __version__

PLACE = 1000  # characters; a text takes one place in the queue for each, or part of one

_PROBLEMS: dict[int | str, Any] = {status: {"model": schemas.Problem} for status in (400, 401, 413, 422, 424, 429)}


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_body: int = 2_000_000  # bytes
    max_characters: int = 20_000
    max_texts: int = 256  # in a request
    max_queue: int = 512  # places

    def __post_init__(self) -> None:
        if min(asdict(self).values()) < 1 or self.max_characters > MAX_CHARACTERS:
            raise InputError(f"Each limit must be at least 1, and --max-characters at most {MAX_CHARACTERS:,}.")


class Service:
    """`classifier` is the bare one, and its fast pass must be exact. Either it or `repair` may be missing."""

    def __init__(self, classifier: Classifier | None, repair: Repair | None, limits: Limits) -> None:
        self.classifier, self.repair, self.limits, self.metrics = classifier, repair, limits, Metrics()
        self.batcher = Batcher(limits.max_queue, self.metrics.batch.observe)
        self.metrics.queue.set_function(lambda: self.batcher.taken)
        self._repair = repair and contained(repair)
        self._logits = classifier and contained(classifier.fast_logits)

    def warm(self) -> None:
        """Load every model, on the thread that will run it, so that a fault stops the start and not a request."""
        for part in (self.repair, self.classifier):
            if part:
                self.batcher.thread.submit(part.describe).result()

    async def answer(self, search: Search[Any], texts: Sequence[Input]) -> Any:
        lengths = [len(field) for text in texts for field in fields(text).values()]
        if len(texts) > self.limits.max_texts:
            raise HTTPException(413, f"A request may hold {self.limits.max_texts} texts, not {len(texts)}.")
        if max(lengths) > self.limits.max_characters:
            raise HTTPException(422, f"A text may have {self.limits.max_characters} characters, not {max(lengths)}.")
        if self.batcher.is_full:
            raise HTTPException(429, OVERLOADED)
        try:
            return await self.batcher.submit(search, sum(1 + length // PLACE for length in lengths))
        except ServiceError as error:
            message = f"The model failed on a request, with {str(error).rpartition(' ')[2]}."
            logging.getLogger("uvicorn.error").error(message)
            raise HTTPException(424, message) from None

    def repairing(self, texts: Sequence[str]) -> Search[Sequence[Repaired]]:
        assert self._repair
        results = yield Request(self._repair, list(map(encodable, texts)))
        for result in results:
            if result.suspicion is not None:
                self.metrics.suspicion.observe(result.suspicion)
        return results

    def predicting(self, request: schemas.PredictRequest) -> Search[Any]:
        assert self.classifier and self._logits
        texts = [encodable(t) if isinstance(t, str) else (encodable(t[0]), encodable(t[1])) for t in request.texts]
        if self.repair:
            results = yield from self.repairing(list(map(last_field, texts)))
            texts = [with_last_field(text, result.text) for text, result in zip(texts, results)]
        for text in texts if request.truncate is False else ():
            if self.classifier.truncates(text):
                raise HTTPException(413, "The model would read only the start of a text, and 'truncate' is false.")
        logits = np.array((yield Request(self._logits, texts)), float)
        if not np.isfinite(logits).all():
            raise ServiceError("non-finite-scores")
        scores = logits if request.raw_scores else probabilities(logits)
        found = [ranked(self.classifier.labels, self.classifier.decision, *row) for row in zip(logits, scores)]
        return found if request.is_batch else found[0]


def make_app(service: Service, key: str | None) -> FastAPI:
    # The interactive pages would run scripts from another site.
    app = FastAPI(title="unswap", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=service.limits.max_body)
    app.add_middleware(Gate, key=key, batcher=service.batcher, metrics=service.metrics)
    app.add_exception_handler(HTTPException, _refused)
    app.add_exception_handler(RequestValidationError, _invalid)

    async def predict(request: schemas.PredictRequest) -> Response:
        """Each text's labels, likeliest first, after the repair if there is one."""
        return JSONResponse(await service.answer(service.predicting(request), request.texts))

    async def repair(request: schemas.RepairRequest) -> Response:
        """Each text as repaired, for a classifier that runs elsewhere."""
        found = [result.to_json() for result in await service.answer(service.repairing(request.texts), request.texts)]
        return JSONResponse(found[0] if isinstance(request.inputs, str) else found)

    if service.classifier:
        answer = list[schemas.Prediction] | list[list[schemas.Prediction]]
        app.post("/predict", response_model=answer, responses=_PROBLEMS)(predict)
    if service.repair:
        app.post("/repair", response_model=schemas.RepairAnswer | list[schemas.RepairAnswer], responses=_PROBLEMS)(
            repair
        )

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app


async def _refused(_: Any, error: Any) -> Response:
    return schemas.problem(error.status_code, error.detail, error.headers)


async def _invalid(request: Any, error: Any) -> Response:
    """FastAPI's own answer would quote the input."""
    first = error.errors()[0]
    field = first["loc"][1] if isinstance([*first["loc"], 0][1], str) else "The JSON body"
    hint = f" {schemas.INPUT_SHAPES}" if field == "inputs" and request.url.path == "/predict" else ""
    return schemas.problem(422, f"{field}: {first['msg']}.{hint}")
