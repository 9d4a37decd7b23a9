"""`unswap.defend`: put defenses in front of any model."""

from pathlib import Path
from typing import Any

from unswap.core.classifier import Classifier
from unswap.defenses import as_defense
from unswap.defenses.defended import behind
from unswap.defenses.defense import Defense
from unswap.defenses.saved import is_saved, saved_defenses
from unswap.loading import load


def defend(model: Any, repair: Any = "auto") -> Classifier:
    """Put a repair, or several defenses, in front of a model. The result can be audited, served and saved.

    Args:
        model: Anything that `unswap.load` takes.
        repair: "auto", "mask-defense", a fitted repair's folder, a repair, a `Defense`, or a folder from
            `unswap.save`. A text meets a list of these in order.

    Example:
        defended = unswap.defend("model/", "auto")
        unswap.pipeline(defended)("A charmnig film.")
    """
    return behind(_defenses(repair), load(model))


def _defenses(given: Any) -> list[Defense]:
    if isinstance(given, list | tuple):
        return [defense for part in given for defense in _defenses(part)]
    return saved_defenses(Path(given)) if is_saved(given) else [as_defense(given)]
