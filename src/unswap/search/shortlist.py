"""Find the best of many edits. Drafts put them in order, and only the first few get a full pass."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unswap.core.engine import Search, remembered
from unswap.core.text import Edit, Text, plain
from unswap.search.state import Scored, SearchState

MISLEADING = 0.01  # of the margin that is left: by how much a later finalist must beat the first
MOST_WIDENING = 3  # finalists


def best_in_full(state: SearchState, text: Text, edits: Sequence[Edit]) -> Search[Scored | None]:
    """Score every edit that the rules allow. None if they allow none."""
    candidates = yield from state.rules.edited(text, edits)
    margins = yield from state.attempt(candidates)
    return Scored(margins.max(), candidates[margins.argmax()]) if candidates else None


def best_by_drafts(
    state: SearchState, current: Scored, edits: Sequence[Edit], gains: np.ndarray, patience: int
) -> Search[Scored | None]:
    """Score edits in the order of their promised `gains`, until `patience` of them in a row fail to beat the best.

    These full passes also check the drafts. Each time that those have misled this search, its patience grows. A
    defense may undo any number of edits that drafts favour, so there it goes on while the next promises more.
    """
    waiting = [index for index in np.argsort(-gains, kind="stable").tolist() if np.isfinite(gains[index])]
    patience += min(state.misled, MOST_WIDENING)
    noticeable = MISLEADING * abs(current.margin)
    margins: list[float] = []
    best = None
    wanted = 1 + patience
    while waiting and len(margins) < wanted:
        count = wanted - len(margins) if margins else 1  # the first alone, as it often wins
        finalists = yield from _allowed_in_order(state, current.text, [edits[index] for index in waiting[:count]])
        del waiting[:count]
        for text, margin in zip(finalists, (yield from state.attempt(finalists))):
            margins.append(margin)
            if best and margin > best.margin + noticeable:
                wanted = len(margins) + patience
            if not best or margin > best.margin:
                best = Scored(margin, text)
        if state.context.classifier.bare and best and waiting:
            gained = max(best.margin - current.margin, 0)
            if gains[waiting[0]] > gained + noticeable:
                wanted = max(wanted, len(margins) + 1 + patience)
    if best and best.margin > margins[0] + noticeable:
        state.misled += 1
    return best


def _allowed_in_order(state: SearchState, text: Text, edits: list[Edit]) -> Search[list[Text]]:
    """Only these few pay for the sentence encoder."""
    allowed = yield from state.rules.edited(text, edits)
    return sorted(allowed, key=lambda edited: edits.index(edited.changes[-1]))


def as_read(state: SearchState, edits: Sequence[Edit]) -> Search[list[Edit]]:
    """The edits as the model behind a defense will probably read them. An edit that is undone changes nothing."""
    preview = state.context.preview
    if not preview:
        return list(edits)
    words = [edit.new for edit in edits if edit.new]
    readings = dict(zip(words, (yield from remembered(preview, words, state.attacked.readings))))
    return [replace(edit, new=readings.get(edit.new, "")) for edit in edits]


def is_undone(reading: Edit) -> bool:
    return plain(reading.new) == plain(reading.old)
