"""MAWP (Xu et al. 2022, "Weight Perturbation as Defense against Adversarial Word Substitutions").

Where the paper is silent: the weights are restored before the update; norms are per tensor and `eta2` is relative to
the tensor's norm; biases and LayerNorm are not perturbed; the accumulated term bypasses the optimizer and its schedule.
Departure, only with `reuse_gradients`: the weight step uses a gradient taken at the previous delta.
"""

from dataclasses import dataclass
from typing import Any

import torch

from unswap.training.methods.awp import mixed_ascent
from unswap.training.methods.input_ascent import InputAscent, check_steps
from unswap.training.methods.method import State
from unswap.training.methods.weight_ascent import matrices, norms
from unswap.training.passes import Passes, average_over_ranks


@dataclass(frozen=True, kw_only=True)
class MAWP:
    """FreeLB with weight ascent, followed by a step against the weight perturbation accumulated over the epoch.

    It costs 2 * `steps` passes, or `steps` + 1 with `reuse_gradients`. `accumulate=False` is the paper's ablation.
    """

    steps: int = 10
    ascent: InputAscent = InputAscent(warm_up=True)
    eta: float = 1e-5
    eta2: float = 2e-5
    accumulate: bool = True
    reuse_gradients: bool = False

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def initial_state(self, model: Any) -> State:
        return {name: torch.zeros_like(weight) for name, weight in matrices(model).items()}  # eps_g

    def start_epoch(self, state: State) -> None:
        torch._foreach_zero_(list(state.values()))

    def step(self, passes: Passes, state: State) -> None:
        summed = mixed_ascent(passes, self.ascent, self.steps, self.eta, reuse=self.reuse_gradients)
        average_over_ranks(summed)  # each rank climbed its own gradient, and all must subtract the same term
        weights = matrices(passes.model)
        lasting = [state[name] for name in weights]
        kept = norms(summed) / (norms(lasting) + 1e-12) * self.accumulate
        torch._foreach_mul_(lasting, kept.tolist())
        torch._foreach_add_(lasting, summed)
        inside = (self.eta2 * norms(list(weights.values())) / norms(lasting)).nan_to_num(1.0).clamp(max=1)
        torch._foreach_mul_(lasting, inside.tolist())  # eq. 5

    @torch.no_grad()
    def after_step(self, model: Any, state: State) -> None:
        weights = matrices(model)
        torch._foreach_sub_(list(weights.values()), [state[name] for name in weights])
