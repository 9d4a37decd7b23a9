"""Adversarial weight perturbation (Wu, Xia and Wang 2020) joined to PGD and to FreeLB, as MAWP's baselines.

The MAWP paper gives only their eta and K. PGD-AWP here takes one weight step on the finished adversarial batch,
as Wu's code does. FreeLB-AWP is MAWP's loop without the term that MAWP subtracts afterwards.
"""

from dataclasses import dataclass

from torch import Tensor

from unswap.training.methods.input_ascent import InputAscent, check_steps
from unswap.training.methods.method import State
from unswap.training.methods.pgd import worst_delta
from unswap.training.methods.weight_ascent import ascend_weights, matrices, restored
from unswap.training.passes import Passes


@dataclass(frozen=True, kw_only=True)
class PGDAWP:
    """PGD, with one ascent step on the weights before the pass that is trained on: `steps` + 2 passes.

    Args:
        steps: Of the ascent on the word embeddings.
        ascent: The length and start of the steps on the word embeddings.
        eta: The length of the weight step, relative to each tensor's norm.

    Example:
        unswap.train("google-bert/bert-base-uncased", "train.csv", "hardened", method=unswap.PGDAWP(eta=1e-4))
    """

    steps: int = 10
    ascent: InputAscent = InputAscent(warm_up=True)
    eta: float = 1e-5

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def step(self, passes: Passes, state: State) -> None:
        delta = worst_delta(passes, self.ascent, self.steps)
        weights = list(matrices(passes.model).values())
        with restored(weights):
            ascend_weights(weights, passes.weight_gradients(delta), self.eta)
            passes.train(delta)


@dataclass(frozen=True, kw_only=True)
class FreeLBAWP:
    """FreeLB, with an ascent step on the weights at every point: 2 * `steps` passes.

    Args:
        steps: Of both ascents.
        ascent: The length and start of the steps on the word embeddings.
        eta: The length of each weight step, relative to each tensor's norm.

    Example:
        unswap.train("google-bert/bert-base-uncased", "train.csv", "hardened", method=unswap.FreeLBAWP(steps=5))
    """

    steps: int = 10
    ascent: InputAscent = InputAscent(warm_up=True)
    eta: float = 1e-5

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def step(self, passes: Passes, state: State) -> None:
        mixed_ascent(passes, self.ascent, self.steps, self.eta)


def mixed_ascent(passes: Passes, ascent: InputAscent, steps: int, eta: float, *, reuse: bool = False) -> list[Tensor]:
    """Ascend on weights and embeddings in turn, learning at each point. Returns the weight steps' sum, eps_s.

    Equation numbers are the MAWP paper's. With `reuse`, a step's weight gradient is the one last trained on.
    """
    weights = list(matrices(passes.model).values())
    delta = ascent.start(passes)
    with restored(weights) as moved:
        # A model's worth of memory, so each is dropped before the next pass.
        weight_gradients = None
        for _ in range(steps):
            if weight_gradients is None:
                weight_gradients = passes.weight_gradients(delta)
            ascend_weights(weights, weight_gradients, eta)  # eq. 6
            weight_gradients = None
            input_gradient, weight_gradients = passes.gradients(delta)
            passes.learn(weight_gradients, 1 / steps)  # eq. 7
            delta = ascent.move(delta, input_gradient)  # eq. 8
            if not reuse:
                weight_gradients = None
    return moved
