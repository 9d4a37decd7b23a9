"""How many calls may be made, and how fast."""

import math
import time

from unswap.errors import InputError, RunError


class CapReached(RunError):
    """It has a name of its own because the server logs only an error's type."""


class Allowance:
    """`max_calls` may be infinite. `rate_limit` is in calls a second."""

    def __init__(self, max_calls: float, rate_limit: float) -> None:
        if not max_calls >= 1:
            raise InputError(f"--max-calls must be at least 1, not {max_calls}.")
        if not rate_limit > 0:
            raise InputError(f"--rate-limit is a number of calls a second above 0, not {rate_limit}.")
        self.max_calls = max_calls
        self.rate_limit = rate_limit
        self.calls = 0
        self._next_turn = -math.inf

    def __str__(self) -> str:
        cap = "no cap on calls" if math.isinf(self.max_calls) else f"at most {self.max_calls:,} calls"
        return f"{cap} (--max-calls), {self.rate_limit:g} a second (--rate-limit)"

    def take_turn(self) -> None:
        """Count one call, and wait until it may start."""
        if self.calls >= self.max_calls:
            raise CapReached(
                f"The cap of {self.max_calls:,} calls is reached. The same command resumes an audit from the outcomes "
                "in its run folder. Checking those takes calls too, so if it gets no further, raise --max-calls."
            )
        self.calls += 1
        early = self._next_turn - time.monotonic()
        if early > 0:
            time.sleep(early)
        self._next_turn = time.monotonic() + 1 / self.rate_limit
