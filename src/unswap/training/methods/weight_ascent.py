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
    dense = [tensor.values() if tensor.is_sparse else tensor.detach() for tensor in tensors]
    return torch.stack(torch._foreach_norm(dense))


@torch.no_grad()
def ascend_weights(weights: list[Tensor], gradients: Gradients, eta: float) -> None:
    """Move each weight along its gradient by `eta` of its own norm."""
    moved = [weight for weight in weights if weight in gradients]
    directions = [gradients[weight] for weight in moved]
    factors = eta * norms(moved) / norms(directions)
    factors = factors.nan_to_num(0.0, posinf=0.0)  # a gradient that is 0, or that overflowed, gives no step
    for weight, direction, factor in zip(moved, directions, factors.tolist()):
        if factor:
            weight.add_(direction, alpha=factor)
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
