"""Adversarial weight perturbation (Wu, Xia and Wang 2020) joined to PGD and to FreeLB, as MAWP's baselines.

The MAWP paper gives only their eta and K. PGD-AWP here takes one weight step on the finished adversarial batch,
as Wu's code does. FreeLB-AWP is MAWP's loop without the term that MAWP subtracts afterwards.
"""

from dataclasses import dataclass

from torch import Tensor

from unswap.training.methods.input_ascent import InputAscent, check_steps
from unswap.training.methods.method import State
from unswap.training.methods.pgd import worst_delta
from unswap.training.methods.weight_ascent import climb, matrices, restored
from unswap.training.passes import Passes


@dataclass(frozen=True, kw_only=True)
class PGDAWP:
    """`steps` + 2 passes. `eta` is the weight step, relative to each tensor's norm."""

    steps: int = 10
    ascent: InputAscent = InputAscent(warm_up=True)
    eta: float = 1e-5

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def step(self, passes: Passes, state: State) -> None:
        delta = worst_delta(passes, self.ascent, self.steps)
        weights = list(matrices(passes.model).values())
        with restored(weights):
            climb(weights, passes.gradients(delta)[1], self.eta)
            passes.train(delta)


@dataclass(frozen=True, kw_only=True)
class FreeLBAWP:
    """2 * `steps` passes. `eta` is each weight step, relative to each tensor's norm."""

    steps: int = 10
    ascent: InputAscent = InputAscent(warm_up=True)
    eta: float = 1e-5

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def step(self, passes: Passes, state: State) -> None:
        mixed_ascent(passes, self.ascent, self.steps, self.eta)


def mixed_ascent(passes: Passes, ascent: InputAscent, steps: int, eta: float, *, reuse: bool = False) -> list[Tensor]:
    """Climb on weights and embeddings in turn, learning at each point. Returns the weight steps' sum, eps_s.

    Equation numbers are the MAWP paper's. With `reuse`, a step's weight gradient is the one last trained on.
    """
    weights = list(matrices(passes.model).values())
    delta = ascent.start(passes)
    with restored(weights) as moved:
        gradients = None
        for _ in range(steps):
            climb(weights, gradients or passes.gradients(delta)[1], eta)  # eq. 6
            gradients = None  # a model's worth of memory, freed before the next pass
            gradient, gradients = passes.gradients(delta)
            passes.learn(gradients, 1 / steps)  # eq. 7
            delta = ascent.move(delta, gradient)  # eq. 8
            if not reuse:
                gradients = None
    return moved
