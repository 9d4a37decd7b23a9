"""What happens to every request before its body is read: it is counted, and its key is checked."""

import secrets
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unswap.serving.metrics import Metrics
from unswap.serving.schemas import problem

_ROUTES = ("/predict", "/repair", "/health", "/metrics")


class CountRequests:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # Any other path is the caller's own text, and would make a series of its own.
        route = scope["path"] if scope["path"] in _ROUTES else "other"
        start = time.perf_counter()

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                self.metrics.requests.labels(route, message["status"]).inc()
                if message["status"] == 200:
                    self.metrics.seconds.labels(route).observe(time.perf_counter() - start)
            await send(message)

        return await self.app(scope, receive, send_and_count)


class RequireKey:
    def __init__(self, app: ASGIApp, key: str) -> None:
        self.app = app
        self.key = key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/health" or self._has_key(scope):
            return await self.app(scope, receive, send)
        refusal = problem(401, "Send the API key in the header 'Authorization: Bearer KEY'.")
        return await refusal(scope, receive, send)

    def _has_key(self, scope: Scope) -> bool:
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and secrets.compare_digest(key.encode("latin-1"), self.key.encode())
