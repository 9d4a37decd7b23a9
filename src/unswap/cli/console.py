"""Messages and progress, which go to stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from unswap.results.report.terminal import visible

LOG_SECONDS = 30


def say(message: str) -> None:
    sys.stderr.write(visible(message) + "\n")


@contextmanager
def progress() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar with the time left on a terminal, and now and then a line in a log."""
    console, tasks, logged = Console(stderr=True), dict[str, Any](), time.monotonic()
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    hidden = not console.is_terminal
    with Progress(*columns, console=console, speed_estimate_period=3600, disable=hidden, redirect_stdout=False) as bars:

        def update(title: str, done: int, total: int | None) -> None:
            nonlocal logged
            if title not in tasks:
                tasks[title] = bars.add_task(title, total=total, completed=done)
            bars.update(tasks[title], completed=done, description=title if total else f"{title}: {done:,} rows")
            if hidden and time.monotonic() - logged > LOG_SECONDS:
                logged, left = time.monotonic(), bars.tasks[tasks[title]].time_remaining
                amount = f"{done / total:.0%}" if total else f"{done:,} rows"
                say(f"{title}: {amount}" + (f", about {left:.0f} s left" if left else ""))

        yield update
