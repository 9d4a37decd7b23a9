"""Bounds on what one connection can hold. uvicorn has none on a request's headers, or on how slowly it arrives."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from unswap.serving.schemas import problem

MAX_HEADER_BYTES = 65_536
MAX_HEADERS = 200
MAX_PIPELINED = 16  # requests sent ahead of their turn
MAX_WAITING = 900  # connections that wait for their clients; a process can often open only 1,024 files


class Connection(HttpToolsProtocol):
    """Closes when it has waited `timeout` seconds for its client to send a request or to take an answer.

    `waiting` is shared by a server's connections. It has the timer of each one that is waiting, oldest first.
    """

    def __init__(self, *, timeout: float, waiting: dict["Connection", asyncio.TimerHandle], **uvicorns: Any) -> None:
        super().__init__(**uvicorns)
        self._timeout = timeout
        self._waiting = waiting
        self._header_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._update_timer()
        while len(self._waiting) > MAX_WAITING:
            next(iter(self._waiting))._give_up()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()

    def data_received(self, data: bytes | memoryview) -> None:
        self._header_bytes += len(data)  # the parser's callbacks clear this once the headers end
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over {MAX_HEADER_BYTES} bytes.")

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) >= MAX_HEADERS:
            raise ValueError("too many headers")  # uvicorn answers 400
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= MAX_PIPELINED:
            raise ValueError("too many pipelined requests")
        self._header_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._update_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._stop_timer()
        self._update_timer()

    def _is_clients_turn(self) -> bool:
        if self.cycle is None or self.flow.write_paused:
            return True
        if self.pipeline:  # an earlier request is still being answered
            return False
        return self.cycle.more_body or self.cycle.response_complete

    def _update_timer(self) -> None:
        if not self._is_clients_turn():
            self._stop_timer()
        elif self not in self._waiting:
            self._waiting[self] = self.loop.call_later(self._timeout, self._give_up)

    def _stop_timer(self) -> None:
        if timer := self._waiting.pop(self, None):
            timer.cancel()

    def _give_up(self) -> None:
        self._stop_timer()
        is_uploading = self.cycle and self.cycle.more_body and not self.cycle.response_started
        if is_uploading and not self.transport.is_closing():
            body = problem(408, "The body came too slowly.").body
            head = "HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-type: application/json\r\n"
            self.transport.write(f"{head}content-length: {len(body)}\r\n\r\n".encode() + body)
        self.transport.abort()  # close() would wait for the client to read
