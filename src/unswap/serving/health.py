"""Whether the models work. A failed request proves nothing, as its text may be at fault, so a probe decides."""

import asyncio
import logging
import time
from collections.abc import Callable

from unswap.core.text import Input
from unswap.serving.model_thread import ModelThread
from unswap.serving.predictor import PROBES

STUCK = "The model is stuck on a batch."
FAILING = "The model fails on every text tried."

# Seconds. /health needs no key, so its callers must not be able to keep the model busy.
TRUST_SUCCESS = 5
TRUST_FAILURE = 1
WAIT_FOR_PROBE = 0.25


class Health:
    """`can_answer` runs on the model thread. All else is used from one event loop."""

    def __init__(self, thread: ModelThread, can_answer: Callable[[Input], bool]) -> None:
        self.thread = thread
        self.can_answer = can_answer
        self._passed_probe: Input | None = None
        self._answered_text: Input | None = None  # kept only for a model that has never passed a probe
        self._has_failed_request = False
        self._is_working = True
        self._trusted_until = 0.0
        self._probing: asyncio.Task[None] | None = None
        self._wait_until = 0.0

    def start(self) -> None:
        if not self.thread.submit(self._try_probes).result():
            logging.getLogger("uvicorn.error").warning("The model failed on the server's own test texts.")
        self._record(is_working=True)

    def record_answer(self, text: Input) -> None:
        if self._passed_probe is None:
            self._answered_text = text
        self._record(is_working=True)

    def record_failure(self) -> None:
        self._has_failed_request = True
        self._start_probe()

    async def problem(self) -> str | None:
        """What is wrong, if anything. It probes a model of which nothing recent is known."""
        if time.monotonic() > self._trusted_until:
            self._start_probe()
        if self._probing and not self._probing.done():
            await asyncio.wait([self._probing], timeout=max(0, self._wait_until - time.monotonic()))
        if self.thread.is_stuck:
            return STUCK
        return None if self._is_working else FAILING

    def _record(self, *, is_working: bool) -> None:
        self._is_working = is_working
        self._trusted_until = time.monotonic() + (TRUST_SUCCESS if is_working else TRUST_FAILURE)

    def _start_probe(self) -> None:
        if not self._probing or self._probing.done():
            self._wait_until = time.monotonic() + WAIT_FOR_PROBE
            self._probing = asyncio.create_task(self._probe())

    async def _probe(self) -> None:
        passed = await asyncio.wrap_future(self.thread.submit(self._try_probes))
        # A function may reject our probes and yet answer its callers. Until one has called, that cannot be known.
        is_untried = self._passed_probe is None and self._answered_text is None and not self._has_failed_request
        self._record(is_working=passed or is_untried)

    def _try_probes(self) -> bool:
        if self._passed_probe is not None:
            return self.can_answer(self._passed_probe)
        if self._answered_text is not None:
            return self.can_answer(self._answered_text)
        self._passed_probe = next(filter(self.can_answer, PROBES), None)
        return self._passed_probe is not None
