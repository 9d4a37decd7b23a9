"""Decide which sequences may share a batch, by trying them on the model."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from unswap.runtime.packing import Batching, Tokens


def find_batching(forward: Callable[[Sequence[Tokens]], Tensor], rows: Sequence[Tokens], tolerance: float) -> Batching:
    """The freest batching in which `rows` get their lone results, to within that share of the largest value."""
    if _batch_equals_alone(forward, rows, tolerance):
        return Batching.PADDED
    longest = max(rows, key=lambda row: len(row.ids))
    reordered = longest._replace(ids=[longest.ids[0], *reversed(longest.ids[1:-1]), longest.ids[-1]])
    if _batch_equals_alone(forward, [longest, reordered], tolerance):
        return Batching.EQUAL_LENGTHS
    return Batching.ALONE


def _batch_equals_alone(
    forward: Callable[[Sequence[Tokens]], Tensor], rows: Sequence[Tokens], tolerance: float
) -> bool:
    try:
        together = forward(rows).float()
        alone = torch.cat([forward([row]) for row in rows]).float()
        return bool((together - alone).abs().max() <= tolerance * alone.abs().max())
    except Exception:  # some models refuse a batch, as GPT-2 does without a padding token
        return False
