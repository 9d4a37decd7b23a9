"""Run the app under uvicorn."""

import socket
from functools import partial
from typing import Any

import uvicorn

from unswap.serving.app import make_app
from unswap.serving.backend import Backend
from unswap.serving.connection import Connection

GRACE = 120  # seconds that accepted requests get after SIGTERM


def make_server(backend: Backend, key: str | None, bound: socket.socket) -> uvicorn.Server:
    """Load the models, then open the port. The server's `run([bound])` starts to answer."""
    backend.warm()
    connection: Any = partial(Connection, timeout=backend.limits.read_timeout, waiting={})
    config = uvicorn.Config(
        make_app(backend, key),
        http=connection,
        ws="none",
        access_log=False,  # it would hold query strings, which can be users' text
        log_level="warning",
        timeout_graceful_shutdown=GRACE,
    )
    bound.listen(config.backlog)
    return uvicorn.Server(config)
