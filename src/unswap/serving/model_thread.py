"""The one thread that runs the models, with a clock that tells when it is stuck."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

CHARACTERS_PER_TIMEOUT = 10_000


class ModelThread:
    """Work gets `timeout` seconds for each 10,000 characters, so that a long text does not pass for a hang."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._deadline = math.inf
        self._executor = ThreadPoolExecutor(1, "model")

    @property
    def is_stuck(self) -> bool:
        return time.monotonic() > self._deadline

    def submit(self, work: Callable[[], T], characters: int = 0) -> Future[T]:
        seconds = self._timeout * max(1, characters / CHARACTERS_PER_TIMEOUT)
        return self._executor.submit(self._timed, work, seconds)

    def _timed(self, work: Callable[[], T], seconds: float) -> T:
        self._deadline = time.monotonic() + seconds
        try:
            return work()
        finally:
            self._deadline = math.inf
