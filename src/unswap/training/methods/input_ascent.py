"""Gradient ascent on a perturbation of the word embeddings."""

from dataclasses import dataclass

import torch
from torch import Tensor

from unswap.errors import InputError
from unswap.training.passes import Passes

EXAMPLE = (1, 2)  # the dimensions of (examples, tokens, width) that one example's norm covers
_SHORTEST = 1e-20  # norms are divided by


@dataclass(frozen=True, kw_only=True)
class InputAscent:
    """How a method searches for `delta`, a harmful perturbation of a text's word embeddings.

    Args:
        alpha: The length of a step.
        sigma: The size of the random start.
        radius: A bound on the length of each text's delta, or None.
        warm_up: Give a model narrower than BERT-base only as much of the ascent as it has learnt to withstand.
            The methods' own ascents have this set.

    Example:
        method = unswap.FreeLB(ascent=unswap.InputAscent(alpha=0.01, radius=0.1))
    """

    alpha: float = 0.03
    sigma: float = 0.05
    radius: float | None = None
    warm_up: bool = False

    def start(self, passes: Passes) -> Tensor:
        noise = passes.zeros().uniform_(-self.sigma, self.sigma) * passes.mask[..., None]
        width = noise.shape[2]
        sizes = passes.mask.sum(1).to(noise.dtype) * width  # so that long and short texts start equally far out
        return noise / sizes.sqrt()[:, None, None]

    def move(self, delta: Tensor, gradient: Tensor) -> Tensor:
        delta = delta + self.alpha * unit(gradient, EXAMPLE)
        return delta * self.shrinkage(delta)

    def shrinkage(self, delta: Tensor) -> Tensor | float:
        """The factor that brings each example's delta back inside the radius."""
        if self.radius is None:
            return 1.0
        return (self.radius / norm(delta, EXAMPLE)).clamp(max=1)


def norm(tensor: Tensor, dims: int | tuple[int, ...]) -> Tensor:
    return torch.linalg.vector_norm(tensor, dim=dims, keepdim=True).clamp(min=_SHORTEST)


def unit(tensor: Tensor, dims: int | tuple[int, ...]) -> Tensor:
    """Scale to length 1. An fp16 overflow gives no direction; the scaler skips that step anyway."""
    return (tensor / norm(tensor, dims)).nan_to_num(0.0)


def check_steps(steps: int) -> None:
    if steps < 1:
        raise InputError(f"--steps must be at least 1, not {steps}.")
