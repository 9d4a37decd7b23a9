"""After a win, undo the edits that it does not need."""

from collections import deque
from contextlib import suppress

from unswap.core.engine import Search
from unswap.search.referee import SearchOver
from unswap.search.state import SearchState


def shrinking(state: SearchState, search: Search[None]) -> Search[None]:
    """Run `search`, then drop edits from its win while any can go. Only a smaller confirmed win replaces it."""
    with suppress(SearchOver):
        yield from search
    if not state.win:
        return
    waiting = deque(state.win.text.changes)
    needed_in_a_row = 0
    # Dropping one edit can make another needless, so go round until every edit has been needed since the last went.
    while len(waiting) > 1 and needed_in_a_row < len(waiting):
        win = state.win
        edit = waiting.popleft()
        with suppress(SearchOver):
            yield from state.attempt([win.text.with_edits(other for other in win.text.changes if other != edit)])
        if state.win is win:
            waiting.append(edit)
            needed_in_a_row += 1
        else:
            needed_in_a_row = 0
