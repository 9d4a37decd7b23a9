"""`unswap.defend`: put defenses in front of any model."""

from pathlib import Path
from typing import Any

from unswap.core.classifier import Classifier
from unswap.defenses import as_defense
from unswap.defenses.defended import behind
from unswap.defenses.defense import Defense
from unswap.defenses.saved import cutoffs_for_code, is_saved, saved_defenses, saved_guard
from unswap.models.flagging import named_flagging
from unswap.repairs.options import RepairOptions


def defend(model: Any, repair: Any = "auto", *, guard: Any = None) -> Classifier:
    """Put a repair, or several defenses, in front of a model. The result can be audited, served and saved.

    Args:
        model: Anything that `unswap.load` takes.
        repair: "auto", "decode", "mask-defense", a fitted repair's folder, a repair, a `Defense`, or a folder from
            `unswap.save`. A text meets a list of these in order.
        guard: The label, or list of labels, that attackers want to avoid. By default, those of a multi-label model or
            one named like "spam"; "none" turns that off.

    Example:
        defended = unswap.defend("model/", "auto")
        unswap.pipeline(defended)("A charmnig film.")
    """
    from unswap.loading import load  # torch, which serving the decoder does without

    classifier = load(model)
    cutoffs = cutoffs_for_code(Path(repair)) if is_saved(repair) else None
    if cutoffs and not classifier.describe().cutoffs:
        classifier = load(classifier, cutoff=cutoffs)
    if guard is None and is_saved(repair):
        guard = saved_guard(Path(repair))
    flagging = None if guard is None else named_flagging(guard, classifier.labels)
    return behind(_defenses(repair), classifier, flagging)


def tuned(repair: Any, options: RepairOptions, **of_the_job: Any) -> Any:
    """Anything that `defend` takes, or None, with `options` applied if it is a single repair."""
    if repair and isinstance(repair, str | Path) and not is_saved(repair):
        return options.open(repair, **of_the_job)
    options.refuse_any()
    return repair


def _defenses(given: Any) -> list[Defense]:
    if isinstance(given, list | tuple):
        return [defense for part in given for defense in _defenses(part)]
    if is_saved(given):
        return saved_defenses(Path(given))
    return [as_defense(given)]
