"""Repairs: each rewrites a text before a classifier reads it."""

import os
from collections.abc import Callable
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from unswap.errors import InputError, choose
from unswap.repairs.auto import AutoRepair
from unswap.repairs.denoiser import Denoiser
from unswap.repairs.mask_defense import MaskDefense
from unswap.repairs.repair import Repair

REPAIRS: dict[str, Callable[..., Repair]] = {"auto": AutoRepair, "mask-defense": MaskDefense}


def open_repair(repair: str | os.PathLike[str] | Repair, masked_lm: str | None = None, **settings: Any) -> Repair:
    """A repair by its name or its folder. `masked_lm` goes to a repair that has one; the settings must all apply."""
    if not isinstance(repair, str | os.PathLike):
        return repair
    name = os.fspath(repair)
    make = partial(Denoiser, Path(name).expanduser()) if _is_folder(name) else choose("repair", name, REPAIRS)
    known = signature(make).parameters
    for setting in settings:
        if setting not in known:
            raise InputError(f"The repair {name} has no setting {setting!r}. Leave it out, or choose another repair.")
    if masked_lm and "model" in known:
        settings["model"] = masked_lm
    return make(**settings)


def _is_folder(name: str) -> bool:
    return name.lower() not in REPAIRS and (Path(name).is_dir() or os.sep in name)
