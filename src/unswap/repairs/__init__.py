"""Repairs: each rewrites a text before a classifier reads it."""

from collections.abc import Callable

from unswap.repairs.mask_defense import MaskDefense
from unswap.repairs.repair import Repair

REPAIRS: dict[str, Callable[..., Repair]] = {"mask-defense": MaskDefense}
