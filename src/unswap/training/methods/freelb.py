"""FreeLB (Zhu et al. 2020) and FreeLB++ (Li et al. 2021), which is FreeLB with more steps and no radius.

Departure: each pass draws its own dropout mask, as in TextDefender; the authors' code shares one.
"""

from dataclasses import dataclass

from unswap.training.methods.input_ascent import InputAscent, check_steps
from unswap.training.methods.method import State
from unswap.training.passes import Objective, Passes


@dataclass(frozen=True, kw_only=True)
class FreeLB:
    """Train on every point of the ascent: `steps` passes."""

    steps: int = 5
    ascent: InputAscent = InputAscent(warm_up=True)

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def step(self, passes: Passes, state: State) -> None:
        train_along_ascent(passes, self.ascent, self.steps)


def train_along_ascent(passes: Passes, ascent: InputAscent, steps: int, objective: Objective | None = None) -> None:
    delta = ascent.start(passes)
    for _ in range(steps):
        delta = ascent.move(delta, passes.train(delta, 1 / steps, objective))
