"""Interrupt a call to a user's code that does not come back."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from unswap.errors import InputError

FIRST_TEXT = 120.0  # seconds, as the call may load a model
LEAST = 30.0  # seconds
REPEAT = 1.0  # seconds between interruptions, for code that swallows one and tries again
SLACK = 10  # how many times slower than the last call the next may be, on top of LEAST


class NoAnswer(BaseException):
    """Not an Exception, so that a retry loop in the user's code does not swallow it."""


class TimeLimit:
    """`seconds` for every call, or else a limit that follows the pace of the calls so far.

    It uses SIGALRM and not a thread, as code may be tied to the thread that loaded it. So it holds only in the main
    thread, and not on Windows.
    """

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None and not 0 < seconds < 1e8:
            raise InputError(f"--timeout is a number of seconds above 0, not {seconds}.")
        self.seconds = seconds
        self._seconds_a_text: float | None = None

    @contextmanager
    def around(self, texts: int) -> Iterator[None]:
        """Raise NoAnswer in a block that takes too long for that many texts. With none, there is no limit."""
        if not texts or not _alarm_is_free():
            yield
            return
        allowed = self._allowed(texts)

        is_late = False

        def interrupt(*_: Any) -> None:
            nonlocal is_late
            is_late = True
            raise NoAnswer(f"none within {allowed:.3g} s; --timeout allows more")

        started = time.monotonic()
        previous = signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, allowed, min(allowed, REPEAT))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous or signal.SIG_DFL)
        if is_late:  # a bare `except` swallowed the interruption, so the answer is a fallback and not the model's
            interrupt()
        self._seconds_a_text = (time.monotonic() - started) / texts

    def _allowed(self, texts: int) -> float:
        if self.seconds is not None:
            return self.seconds
        if self._seconds_a_text is None:
            return FIRST_TEXT if texts == 1 else LEAST  # a batch that is cut off is tried again text by text
        return LEAST + SLACK * texts * self._seconds_a_text


def _alarm_is_free() -> bool:
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        return False
    seconds_left, _ = signal.getitimer(signal.ITIMER_REAL)
    return seconds_left == 0
