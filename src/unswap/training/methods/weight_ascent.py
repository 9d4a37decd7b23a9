"""Gradient ascent on the weights (Wu, Xia and Wang 2020), each tensor in proportion to its own norm."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from unswap.training.passes import Gradients


def matrices(model: Any) -> dict[str, Tensor]:
    """The weights that are perturbed: no biases and no LayerNorm."""
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad and weight.dim() > 1}


def norms(tensors: Sequence[Tensor]) -> Tensor:
    return torch.stack(torch._foreach_norm([t.values() if t.is_sparse else t.detach() for t in tensors]))


@torch.no_grad()
def climb(weights: list[Tensor], gradients: Gradients, eta: float) -> None:
    """w += eta * |w| * d / |d|."""
    moved = [weight for weight in weights if weight in gradients]
    directions = [gradients[weight] for weight in moved]
    lengths = (eta * norms(moved) / norms(directions)).nan_to_num(0.0, posinf=0.0).tolist()
    for weight, direction, length in zip(moved, directions, lengths):
        if length:
            weight.add_(direction, alpha=length)
    torch.clear_autocast_cache()  # it would go on using its casts of the old weights


@contextmanager
def restored(weights: list[Tensor]) -> Iterator[list[Tensor]]:
    """Put the weights back afterwards, from a copy: subtracting the steps again would drift.

    The list that it yields then holds how far each weight had moved.
    """
    saved = [weight.detach().clone() for weight in weights]
    try:
        yield saved
    finally:
        with torch.no_grad():
            for index, weight in enumerate(weights):
                moved = weight - saved[index]
                weight.copy_(saved[index])
                saved[index] = moved
        torch.clear_autocast_cache()
