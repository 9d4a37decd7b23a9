"""What is settled before a request's body is read: its key, and whether the queue has room. It also keeps count."""

import secrets
import time
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unswap.serving.batcher import Batcher
from unswap.serving.schemas import problem

OVERLOADED = "The queue is full. Try again shortly."
_ROUTES = ("/predict", "/repair", "/health", "/metrics")


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        shared: dict[str, Any] = {"namespace": "unswap", "registry": self.registry}
        self.requests = Counter("requests", "Requests answered.", ["route", "status"], **shared)
        self.seconds = Histogram("request_seconds", "Time to a successful answer.", ["route"], **shared)
        self.batch = Histogram("batch_requests", "Requests in a batch.", buckets=(1, 2, 4, 8, 16, 32, 64), **shared)
        self.suspicion = Histogram("suspicion", "Of each text repaired.", buckets=(0.1, 0.5, 0.9, 0.99), **shared)
        self.queue = Gauge("queue_places", "Places taken in the queue.", **shared)


class Gate:
    def __init__(self, app: ASGIApp, key: str | None, batcher: Batcher, metrics: Metrics) -> None:
        self.app, self.key, self.batcher, self.metrics = app, key, batcher, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # Any other path is the caller's own text, and would make a series of its own.
        route, clock, app = scope["path"] if scope["path"] in _ROUTES else "other", time.perf_counter(), self.app

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                self.metrics.requests.labels(route, message["status"]).inc()
                if message["status"] == 200:
                    self.metrics.seconds.labels(route).observe(time.perf_counter() - clock)
            await send(message)

        if route != "/health" and not self._authorised(scope):
            app = problem(401, "Send the API key in the header 'Authorization: Bearer KEY'.")
        elif scope["method"] == "POST" and self.batcher.is_full:
            app = problem(429, OVERLOADED)
        return await app(scope, receive, counted)

    def _authorised(self, scope: Scope) -> bool:
        if not self.key:
            return True
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(key.encode("latin-1"), self.key.encode())
