"""After a win, undo the edits that it does not need."""

from contextlib import suppress

from unswap.attacks.case import Case, SearchOver
from unswap.engine import Search


def shrinking(case: Case, search: Search[None]) -> Search[None]:
    """Run `search`, then try its win without each edit in turn. Only a smaller confirmed win replaces it."""
    with suppress(SearchOver):
        yield from search
    for position, _ in case.win[0].swaps if case.win else ():
        if case.win and len(case.win[0].swaps) > 1:
            with suppress(SearchOver):
                yield from case.attempt([case.win[0].undo(position)])
