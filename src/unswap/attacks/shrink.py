"""After a win, undo the edits that it does not need."""

from contextlib import suppress

from unswap.attacks.case import Case, SearchOver
from unswap.engine import Search


def shrinking(case: Case, search: Search[None]) -> Search[None]:
    """Run `search`, then drop edits from its win while any can go. Only a smaller confirmed win replaces it."""
    with suppress(SearchOver):
        yield from search
    while case.win and len(case.win[0].swaps) > 1:
        win = case.win[0]
        with suppress(SearchOver):
            yield from case.attempt([win.undo(position) for position, _ in win.swaps])
        if case.win[0] is win:
            return
