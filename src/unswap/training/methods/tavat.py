"""TA-VAT (Li and Qiu 2021, "Token-Aware Virtual Adversarial Training for Language Understanding").

It follows the authors' code, which adds each batch's token perturbations to the table.
Departure: the passes' gradients are averaged, not summed, so that clipping acts as for the other methods.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from unswap.training.methods.input_ascent import EXAMPLE, InputAscent, check_steps, norm, unit
from unswap.training.methods.method import State
from unswap.training.passes import Passes, average_over_ranks

TOKEN = 2  # the dimension of (examples, tokens, width) that one token's norm covers
BATCH = (0, 1, 2)


@dataclass(frozen=True, kw_only=True)
class TAVAT:
    """FreeLB with a second perturbation for each token, started from a table that lasts across batches.

    Args:
        steps: Of the ascent, one pass each.
        ascent: The length and start of the steps. Its radius bounds the sum of both perturbations.

    Example:
        unswap.train("google-bert/bert-base-uncased", "train.csv", "hardened", method=unswap.TAVAT(steps=3))
    """

    steps: int = 2
    ascent: InputAscent = InputAscent(alpha=0.05, sigma=0.2, radius=0.5, warm_up=True)

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def initial_state(self, model: Any) -> State:
        sigma = self.ascent.sigma
        noise = torch.empty_like(model.get_input_embeddings().weight).uniform_(-sigma, sigma)
        width = noise.shape[1]
        return {"table": noise / width**0.5}

    def step(self, passes: Passes, state: State) -> None:
        table = state["table"]
        text_delta = self.ascent.start(passes)
        token_delta = unit(table[passes.ids] * passes.mask[..., None], BATCH)
        gradient = passes.train(text_delta + token_delta, 1 / self.steps)
        for _ in range(self.steps - 1):
            text_delta, token_delta = self._move(text_delta, token_delta, gradient)
            gradient = passes.train(text_delta + token_delta, 1 / self.steps)
        update = torch.zeros_like(table)
        update.index_add_(0, passes.ids.flatten(), token_delta.flatten(0, 1))
        average_over_ranks([update], mean=False)
        table += update

    def _move(self, text_delta: Tensor, token_delta: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
        text_delta = text_delta + self.ascent.alpha * unit(gradient, EXAMPLE)
        token_delta = token_delta + self.ascent.alpha * unit(gradient, TOKEN)
        lengths = norm(token_delta, TOKEN)
        token_delta = token_delta * lengths / lengths.amax(1, keepdim=True)  # relative to the text's longest
        shrinkage = self.ascent.shrinkage(text_delta + token_delta)
        return text_delta * shrinkage, token_delta * shrinkage
