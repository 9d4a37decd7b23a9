"""After a win, undo the edits that it does not need."""

from collections import deque
from contextlib import suppress

from unswap.engine import Search
from unswap.search.state import Case, SearchOver


def shrinking(case: Case, search: Search[None]) -> Search[None]:
    """Run `search`, then drop edits from its win while any can go. Only a smaller confirmed win replaces it."""
    with suppress(SearchOver):
        yield from search
    waiting, kept = deque(case.win[0].changed if case.win else ()), 0
    while case.win and kept < len(waiting) > 1:  # until every edit has been needed since the last one went
        win, position = case.win[0], waiting.popleft()
        with suppress(SearchOver):
            yield from case.attempt([win.undo(position)])
        if case.win[0] is win:
            waiting.append(position)
            kept += 1
        else:
            kept = 0
