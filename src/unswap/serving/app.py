"""The routes."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect

from unswap.serving.backend import Backend
from unswap.serving.body import BodyReader
from unswap.serving.middleware import CountRequests, RequireKey
from unswap.serving.schemas import Prediction, PredictRequest, Problem, RepairAnswer, RepairRequest, problem
from unswap.version import __version__

CLIENT_GONE = 499  # nginx's status for it; only the metrics show it


def make_app(backend: Backend, key: str | None) -> FastAPI:
    # The interactive pages would run scripts from another site.
    app = FastAPI(title="unswap", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=backend.limits.max_body)
    if key:
        app.add_middleware(RequireKey, key=key)
    app.add_middleware(CountRequests, metrics=backend.metrics)
    app.add_exception_handler(HTTPException, _refused)
    app.add_exception_handler(ClientDisconnect, _client_gone)
    reader = BodyReader(backend.limits)
    backend.metrics.uploads.set_function(lambda: reader.bytes_held)

    async def predict(request: Request) -> Response:
        """Each text's labels, the model's pick first, after the repair if there is one."""
        backend.check_room(backend.batcher.short)  # an overloaded server refuses without reading the body
        body = await reader.read(request, PredictRequest)
        return await _answer_while_connected(request, backend.predict(body))

    async def repair(request: Request) -> Response:
        """Each text as repaired, for a classifier that runs elsewhere."""
        backend.check_room(backend.batcher.short)
        body = await reader.read(request, RepairRequest)
        return await _answer_while_connected(request, backend.repair(body))

    if backend.predictor.classifier:
        app.post("/predict", **_documented(PredictRequest, list[Prediction] | list[list[Prediction]]))(predict)
    if backend.predictor.repair:
        app.post("/repair", **_documented(RepairRequest, RepairAnswer | list[RepairAnswer]))(repair)

    @app.get("/health", responses={503: {"model": Problem}})
    async def health() -> dict[str, str]:
        if fault := await backend.health.problem():
            raise HTTPException(503, fault)
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        return Response(generate_latest(backend.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app


async def _answer_while_connected(request: Request, work: Coroutine[Any, Any, Any]) -> Response:
    answer = asyncio.create_task(work)
    disconnect = asyncio.ensure_future(request.receive())  # the only message that can follow a body
    try:
        await asyncio.wait([answer, disconnect], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise ClientDisconnect
        return JSONResponse(answer.result())
    finally:
        answer.cancel()
        disconnect.cancel()


def _documented(body: type[BaseModel], answer: Any) -> dict[str, Any]:
    """A route's entry in /openapi.json."""
    content = {"application/json": {"schema": body.model_json_schema()}}
    return {
        "response_model": answer,
        "responses": {status: {"model": Problem} for status in (401, 408, 413, 422, 424, 429, 503)},
        "openapi_extra": {"requestBody": {"required": True, "content": content}},
    }


async def _refused(_: Request, error: Any) -> Response:
    return problem(error.status_code, error.detail, error.headers)


async def _client_gone(_: Request, error: Exception) -> Response:
    return Response(status_code=CLIENT_GONE)
