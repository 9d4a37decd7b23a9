"""Gradient ascent on a perturbation of the word embeddings."""

from dataclasses import dataclass

import torch
from torch import Tensor

from unswap.errors import InputError
from unswap.training.passes import Passes

EXAMPLE = (1, 2)  # the dimensions of (examples, tokens, width) that one example's norm covers


@dataclass(frozen=True, kw_only=True)
class InputAscent:
    """`alpha` is the length of a step, `sigma` the size of the random start, `radius` an optional bound on delta.

    With `warm_up`, a model narrower than BERT-base gets only as much of them as it has learnt to withstand.
    The methods' own ascents have it; one that you make, such as `InputAscent(alpha=0.01)`, is used as it is.
    """

    alpha: float = 0.03
    sigma: float = 0.05
    radius: float | None = None
    warm_up: bool = False

    def start(self, passes: Passes) -> Tensor:
        noise = passes.zeros().uniform_(-self.sigma, self.sigma) * passes.mask[..., None]
        return noise / (passes.mask.sum(1).to(noise.dtype) * noise.shape[2]).sqrt()[:, None, None]

    def move(self, delta: Tensor, gradient: Tensor) -> Tensor:
        delta = delta + self.alpha * unit(gradient, EXAMPLE)
        return delta * self.shrinkage(delta)

    def shrinkage(self, delta: Tensor) -> Tensor | float:
        """The factor that brings each example's delta back inside the radius."""
        return 1.0 if self.radius is None else (self.radius / norm(delta, EXAMPLE)).clamp(max=1)


def norm(tensor: Tensor, dims: int | tuple[int, ...]) -> Tensor:
    return torch.linalg.vector_norm(tensor, dim=dims, keepdim=True).clamp(min=1e-20)


def unit(tensor: Tensor, dims: int | tuple[int, ...]) -> Tensor:
    """Scale to length 1. An fp16 overflow gives no direction; the scaler skips that step anyway."""
    return (tensor / norm(tensor, dims)).nan_to_num(0.0)


def check_steps(steps: int) -> None:
    if steps < 1:
        raise InputError(f"A method needs at least 1 ascent step, not {steps}.")
