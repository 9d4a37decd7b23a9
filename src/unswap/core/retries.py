"""Answer the engine's requests patiently: a passing failure is retried, and never blamed on a text."""

import re
import signal
import threading
import time
from asyncio import CancelledError
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any, TypeVar

import numpy as np

from unswap.core import engine
from unswap.core.engine import Request, Search, Service, ServiceError
from unswap.core.time_limit import NoAnswer, TimeLimit
from unswap.errors import RunError

PAUSES = (0.25, 0.5, 1.0, 2.0, 4.0)  # seconds before each new try, after a failure that may pass
QUICK_TRIES = 2  # after any other failure
MOST_FAILURES = 2  # that outlast every pause; after that the model is taken to be down
LONG_PAUSE = 15.0  # seconds, after the PAUSES, while a service still asks for patience
LONGEST_WAIT = 600.0  # seconds in all, for one call
PASSING_STATUSES = (408, 429, 502, 503, 504)

T = TypeVar("T")

# Client libraries share no base class for these, so their names and status codes are all there is to go by.
_PASSING_NAME = re.compile("Connect|Timeout|RateLimit|Unavailable|Overloaded|OutOfMemory|URLError|gaierror")
_STATUSES = "|".join(map(str, PASSING_STATUSES))
_PASSING_MESSAGE = re.compile(rf"\b(?:{_STATUSES})\b|out of memory|allocate memory|CUDA error", re.IGNORECASE)


class PassingError(ServiceError):
    """A failure that says nothing about the text, such as an outage. No outcome may be stored for it."""


class TryAgain(Exception):
    """For `patiently`. `wait` is the seconds that the service asked for, or None if it did not ask for patience."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Retrier:
    """Its `answer` is for `engine.run`. Calls to the `timed` services are cut off by `time_limit`.

    The `scoring` services fail when a score is not finite: no search can win against NaN, so it would look robust.
    """

    def __init__(
        self, timed: Collection[Service] = (), time_limit: TimeLimit | None = None, scoring: Collection[Service] = ()
    ) -> None:
        self.timed = timed
        self.scoring = scoring
        self.time_limit = time_limit or TimeLimit()
        self._last_answered: dict[int, Request] = {}  # by the model behind the service
        self._failures = 0

    def answer(self, requests: list[Request]) -> list[Any]:
        """One call for all of the requests. If it fails, narrow down to those at fault."""
        try:
            return self._call(requests)
        except engine.FATAL:
            raise
        except NoAnswer as error:
            if len(requests) == 1:
                return [self._given_up(requests[0], error)]
            parts = [[request] for request in requests]  # halving would wait out the limit at every level
        except Exception as error:
            if len(requests) == 1:
                return [self._retried(requests[0], error)]
            half = len(requests) // 2
            parts = [requests[:half], requests[half:]]
        return [answer for part in parts for answer in self.answer(part)]

    def each(self, service: Callable[[list[Any]], Any], items: Sequence[Hashable]) -> list[Any]:
        """The service's answer to each item, or the ServiceError that the item met."""

        def ask(index: int) -> Search[tuple[int, Any]]:
            try:
                (answer,) = yield Request(service, [items[index]])
            except ServiceError as error:
                return index, error
            return index, answer

        found = dict(engine.run(map(ask, range(len(items))), answer=self.answer))
        return [found[index] for index in range(len(items))]

    def _call(self, requests: list[Request]) -> list[Any]:
        service = requests[0].service
        items = [item for request in requests for item in request.items]
        try:
            with self.time_limit.around(len(items) if service in self.timed else 0):
                answers = engine.call(requests)
        except SystemExit as error:
            raise RunError(f"The model tried to end the program, with the exit code {error.code}.") from error
        except CancelledError as error:  # it is no Exception, and an asynchronous client raises it on a timeout
            raise TimeoutError("the call was cancelled") from error
        if service in self.scoring and not all(np.isfinite(answer).all() for answer in answers):
            raise FloatingPointError("the scores are not finite")
        if items:
            self._last_answered[_owner(service)] = Request(service, items[:1])
        return answers

    def _retried(self, request: Request, error: BaseException) -> Any:
        pauses = list(PAUSES)
        quick_tries = QUICK_TRIES
        while True:
            if looks_passing(error) or self._is_down(request.service):
                if not pauses:
                    return self._given_up(request, error)
                time.sleep(pauses.pop(0))
            elif quick_tries:
                quick_tries -= 1
            else:
                return ServiceError(engine.summary_of(error))
            try:
                return self._call([request])[0]
            except engine.FATAL:
                raise
            except NoAnswer as newer:
                return self._given_up(request, newer)
            except Exception as newer:
                error = newer

    def _is_down(self, service: Service) -> bool:
        """Whether it now fails even on an item that it has answered."""
        known = self._last_answered.get(_owner(service))
        if not known:
            return False
        for _ in range(QUICK_TRIES):
            try:
                with self.time_limit.around(1 if service in self.timed else 0):
                    engine.call([known])
            except (Exception, NoAnswer, CancelledError):
                continue
            return False
        return True

    def _given_up(self, request: Request, error: BaseException) -> PassingError:
        self._failures += 1
        if self._failures > MOST_FAILURES:
            raise RunError(
                f"The model keeps failing, last on {request.items[0]!r:.60} ({engine.summary_of(error)}). "
                "Run the same command once it is back."
            ) from error
        return PassingError(engine.summary_of(error))


def patiently(call: Callable[[], T]) -> T:
    """Repeat one call while it raises TryAgain. No text is to blame, so splitting its batch would only add calls."""
    after_outage = iter(PAUSES)
    when_asked = chain(PAUSES, repeat(LONG_PAUSE))
    waited = 0.0
    while True:
        try:
            return call()
        except TryAgain as error:
            pause = next(after_outage, None) if error.wait is None else max(error.wait, next(when_asked))
            if pause is None or waited + pause > LONGEST_WAIT:
                when = f"in {error.wait:,.0f} s" if error.wait else "once it is back"
                raise RunError(f"{error}. Run the same command {when}.") from None
        time.sleep(pause)
        waited += pause


@contextmanager
def off_the_clock() -> Iterator[None]:
    """Stop the clock of a `TimeLimit` that is running, for a block that keeps its own."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    seconds_left, interval = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, seconds_left, interval)


def _owner(service: Service) -> int:
    """A model's methods are up or down together."""
    return id(getattr(service, "__self__", service))


def looks_passing(error: BaseException) -> bool:
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return bool(_PASSING_NAME.search(names) or _PASSING_MESSAGE.search(str(error)))
