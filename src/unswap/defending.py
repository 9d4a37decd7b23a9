"""`unswap.defend`: put defenses in front of any model."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unswap.core.classifier import Classifier
from unswap.defenses import as_defense
from unswap.defenses.defended import behind
from unswap.defenses.defense import Defense
from unswap.defenses.saved import is_saved, saved_defenses
from unswap.errors import InputError
from unswap.loading import load
from unswap.repairs import open_repair

# What the repairs themselves call these options.
_SETTINGS = {
    "max_edits": "n",
    "repair_lexicon": "lexicon",
    "repair_masked_lm": "model",
    "repair_precision": "precision",
}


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


@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    """The options that tune a repair which is given by its name or folder. None leaves the repair's own default."""

    threshold: float | None = None
    every: int | None = None
    alpha: float | None = None
    max_edits: int | None = None
    repair_lexicon: str | Path | None = None
    repair_masked_lm: str | None = None
    repair_precision: str | None = None

    def applied_to(self, repair: Any, *, masked_lm: str | None, precision: str | None, device: str | None) -> Any:
        """The tuned repair, for `defend`. The keywords are the whole job's, and this object's own come before them."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        is_named = repair and isinstance(repair, str | Path) and not is_saved(repair)
        if not is_named:
            if given:
                flag = "--" + next(iter(given)).replace("_", "-")
                raise InputError(f"{flag} is a setting of a repair. Name one with --repair, or leave it out.")
            return repair
        settings: dict[str, Any] = {"precision": precision or "auto", "device": device}
        settings |= {_SETTINGS.get(name, name): value for name, value in given.items()}
        if self.repair_lexicon:
            settings["lexicon"] = Path(self.repair_lexicon).resolve()  # Ray's workers start in another folder
        return open_repair(repair, None if self.repair_masked_lm else masked_lm, **settings)


def _defenses(given: Any) -> list[Defense]:
    if isinstance(given, list | tuple):
        return [defense for part in given for defense in _defenses(part)]
    if is_saved(given):
        return saved_defenses(Path(given))
    return [as_defense(given)]
