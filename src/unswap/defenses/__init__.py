"""Defenses: each stands in front of a classifier, and the two together are a classifier again."""

import os
from typing import Any

from unswap.defenses.backstop.backstop import Backstop
from unswap.defenses.defense import Defense
from unswap.defenses.pooled import Pooled
from unswap.defenses.repair_first import RepairFirst
from unswap.defenses.votes import Votes
from unswap.defenses.windows import Windows
from unswap.repairs import open_repair

_STORABLE: list[type[Defense]] = [RepairFirst, Pooled, Windows, Backstop, Votes]
DEFENSES = {kind.kind: kind for kind in _STORABLE}


def as_defense(defense: Any) -> Defense:
    """`defense` is a Defense, or a repair in any form that `open_repair` takes."""
    if not isinstance(defense, str | os.PathLike) and hasattr(defense, "rewrite"):
        return defense
    repair = open_repair(defense)
    return Pooled(repair) if getattr(repair, "pooled", False) else RepairFirst(repair)
