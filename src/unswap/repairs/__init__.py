"""Repairs: each rewrites a text before a classifier reads it."""

import os
from collections.abc import Callable
from functools import partial
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from unswap.errors import InputError, choose
from unswap.repairs.repair import Repair

# Each is imported when it is asked for, so that the decoder runs without torch.
REPAIRS = {
    "auto": "unswap.repairs.auto:AutoRepair",
    "decode": "unswap.repairs.decoder:Decoder",
    "mask-defense": "unswap.repairs.mask_defense:MaskDefense",
}
FITTED = "unswap.repairs.denoiser:Denoiser"


def open_repair(repair: str | os.PathLike[str] | Repair, masked_lm: str | None = None, **settings: Any) -> Repair:
    """A repair by its name or its folder. `masked_lm` goes to a repair that has one; the settings must all apply."""
    if not isinstance(repair, str | os.PathLike):
        return repair
    name = os.fspath(repair)
    known = settings_of(name)
    for setting in settings:
        if setting not in known:
            raise InputError(f"The repair {name} has no setting {setting!r}. Leave it out, or choose another repair.")
    if masked_lm and "model" in known:
        settings["model"] = masked_lm
    return _maker(name)(**settings)


def settings_of(name: str) -> set[str]:
    """Those of the repair with that name or folder."""
    return set(signature(_maker(name)).parameters)


def _maker(name: str) -> Callable[..., Repair]:
    if _is_folder(name):
        return partial(resolve_name(FITTED), Path(name).expanduser())
    return resolve_name(choose("repair", name, REPAIRS))


def _is_folder(name: str) -> bool:
    return name.lower() not in REPAIRS and (Path(name).is_dir() or os.sep in name)
