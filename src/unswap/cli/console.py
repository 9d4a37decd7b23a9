"""Messages and progress, which go to stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TaskID, TimeElapsedColumn

from unswap.results.report.terminal import visible

LOG_SECONDS = 30  # between two lines of a log
PACE_SECONDS = 3600  # the time left is estimated from the pace over this long


def say(message: str) -> None:
    sys.stderr.write(visible(message) + "\n")


@contextmanager
def progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar with the time left on a terminal, and now and then a line in a log.

    It yields a function of a title, the steps done and their total, which is None for rows of a stream.
    """
    console = Console(stderr=True)
    bars = Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=console,
        speed_estimate_period=PACE_SECONDS,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )
    tasks: dict[str, TaskID] = {}
    last_logged = time.monotonic()

    def update(title: str, done: int, total: int | None) -> None:
        nonlocal last_logged
        if title not in tasks:
            tasks[title] = bars.add_task(title, total=total, completed=done)
        bars.update(tasks[title], completed=done, description=title if total else f"{title}: {done:,} rows")
        if bars.disable and time.monotonic() - last_logged > LOG_SECONDS:
            last_logged = time.monotonic()
            _log(title, done, total, seconds_left=bars.tasks[tasks[title]].time_remaining)

    with bars:
        yield update


def _log(title: str, done: int, total: int | None, seconds_left: float | None) -> None:
    amount = f"{done / total:.0%}" if total else f"{done:,} rows"
    estimate = f", about {seconds_left:.0f} s left" if seconds_left else ""
    say(f"{title}: {amount}{estimate}")
