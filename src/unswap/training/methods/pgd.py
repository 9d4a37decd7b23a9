"""PGD adversarial training (Madry et al. 2018, "Towards Deep Learning Models Resistant to Adversarial Attacks").

Departure: the perturbation lies on word embeddings and has no radius unless one is given, as in TextDefender.
"""

from dataclasses import dataclass

from torch import Tensor

from unswap.training.methods.input_ascent import InputAscent, check_steps
from unswap.training.methods.method import State
from unswap.training.passes import Passes


@dataclass(frozen=True, kw_only=True)
class PGD:
    """Find a harmful perturbation of the word embeddings, then train on it: `steps` + 1 passes.

    Args:
        steps: Of the ascent.
        ascent: The length and start of the steps on the word embeddings.

    Example:
        unswap.train("google-bert/bert-base-uncased", "train.csv", "hardened", method=unswap.PGD(steps=3))
    """

    steps: int = 5
    ascent: InputAscent = InputAscent(warm_up=True)

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def step(self, passes: Passes, state: State) -> None:
        passes.train(worst_delta(passes, self.ascent, self.steps))


def worst_delta(passes: Passes, ascent: InputAscent, steps: int) -> Tensor:
    delta = ascent.start(passes)
    for _ in range(steps):
        delta = ascent.move(delta, passes.input_gradient(delta))
    return delta
