"""FreeLB (Zhu et al. 2020) and FreeLB++ (Li et al. 2021), which is FreeLB with more steps and no radius.

Departure: each pass draws its own dropout mask, as in TextDefender; the authors' code shares one.
"""

from dataclasses import dataclass

from unswap.training.methods.input_ascent import InputAscent, check_steps
from unswap.training.methods.method import State
from unswap.training.passes import Objective, Passes


@dataclass(frozen=True, kw_only=True)
class FreeLB:
    """Train on every point of an ascent on the word embeddings: `steps` passes.

    Args:
        steps: Of the ascent. FreeLB++ takes 10.
        ascent: The length and start of the steps on the word embeddings.

    Example:
        unswap.train("google-bert/bert-base-uncased", "train.csv", "hardened", method=unswap.FreeLB(steps=10))
    """

    steps: int = 5
    ascent: InputAscent = InputAscent(warm_up=True)

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def step(self, passes: Passes, state: State) -> None:
        train_along_ascent(passes, self.ascent, self.steps)


def train_along_ascent(passes: Passes, ascent: InputAscent, steps: int, objective: Objective | None = None) -> None:
    delta = ascent.start(passes)
    for _ in range(steps):
        gradient = passes.train(delta, 1 / steps, objective)
        delta = ascent.move(delta, gradient)
