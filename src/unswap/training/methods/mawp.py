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

_TINY = 1e-12  # the accumulated perturbation is 0 at the start of an epoch


@dataclass(frozen=True, kw_only=True)
class MAWP:
    """FreeLB with weight ascent, followed by a step against the weight perturbation accumulated over the epoch.

    It costs 2 * `steps` passes, or `steps` + 1 with `reuse_gradients`.

    Args:
        steps: Of both ascents. The paper's K.
        ascent: The length and start of the steps on the word embeddings.
        eta: The length of each weight step, relative to each tensor's norm.
        eta2: The bound on the accumulated perturbation, relative to each tensor's norm.
        accumulate: False forgets earlier batches' perturbations, as in the paper's ablation.
        reuse_gradients: Take each weight step along the gradient that was last trained on. Not in the paper.

    Example:
        unswap.train("google-bert/bert-base-uncased", "train.csv", "hardened", method=unswap.MAWP(steps=5))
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
        latest = mixed_ascent(passes, self.ascent, self.steps, self.eta, reuse=self.reuse_gradients)  # eps_s
        average_over_ranks(latest)  # each rank followed its own gradient, and all must subtract the same term
        weights = matrices(passes.model)
        accumulated = [state[name] for name in weights]

        # Eq. 5: what has accumulated is scaled to the latest perturbation's length, and their sum is bounded.
        if self.accumulate:
            factors = norms(latest) / (norms(accumulated) + _TINY)
            torch._foreach_mul_(accumulated, factors.tolist())
        else:
            torch._foreach_zero_(accumulated)
        torch._foreach_add_(accumulated, latest)
        bounds = self.eta2 * norms(list(weights.values()))
        shrinkage = (bounds / norms(accumulated)).nan_to_num(1.0).clamp(max=1)
        torch._foreach_mul_(accumulated, shrinkage.tolist())

    @torch.no_grad()
    def after_step(self, model: Any, state: State) -> None:
        weights = matrices(model)
        torch._foreach_sub_(list(weights.values()), [state[name] for name in weights])
