"""TA-VAT (Li and Qiu 2021, "Token-Aware Virtual Adversarial Training for Language Understanding").

It follows the authors' code, which adds each batch's token perturbations to the table.
Departure: the passes' gradients are averaged, not summed, so that clipping acts as for the other methods.
"""

from dataclasses import dataclass
from typing import Any

import torch

from unswap.training.methods.input_ascent import EXAMPLE, InputAscent, check_steps, norm, unit
from unswap.training.methods.method import State
from unswap.training.passes import Passes, average_over_ranks


@dataclass(frozen=True, kw_only=True)
class TAVAT:
    """FreeLB with a second perturbation for each token, started from a table that lasts across batches."""

    steps: int = 2
    ascent: InputAscent = InputAscent(alpha=0.05, sigma=0.2, radius=0.5, warm_up=True)

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def initial_state(self, model: Any) -> State:
        table = torch.empty_like(model.get_input_embeddings().weight).uniform_(-self.ascent.sigma, self.ascent.sigma)
        return {"table": table / table.shape[1] ** 0.5}

    def step(self, passes: Passes, state: State) -> None:
        table, alpha = state["table"], self.ascent.alpha
        whole = self.ascent.start(passes)
        tokens = unit(table[passes.ids] * passes.mask[..., None], (0, 1, 2))
        for k in range(self.steps):
            gradient = passes.train(whole + tokens, 1 / self.steps)
            if k == self.steps - 1:
                break
            whole = whole + alpha * unit(gradient, EXAMPLE)
            tokens = tokens + alpha * unit(gradient, 2)
            lengths = norm(tokens, 2)
            tokens = tokens * lengths / lengths.amax(1, keepdim=True)
            factor = self.ascent.shrinkage(whole + tokens)
            whole, tokens = whole * factor, tokens * factor
        update = torch.zeros_like(table).index_add_(0, passes.ids.flatten(), tokens.flatten(0, 1))
        average_over_ranks([update], mean=False)
        table += update
