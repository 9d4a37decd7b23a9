"""InfoBERT (Wang et al. 2021, "Improving Robustness of Language Models from an Information Theoretic Perspective").

The critic is trained, as in the authors' code (TextDefender leaves it random).
Departure: both information terms draw their pairs within a micro-batch.
"""

from dataclasses import dataclass
from functools import partial
from math import log
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, softplus

from unswap.training.methods.freelb import train_along_ascent
from unswap.training.methods.input_ascent import InputAscent, check_steps
from unswap.training.methods.method import State
from unswap.training.passes import Part, Passes


@dataclass(frozen=True, kw_only=True)
class InfoBERT:
    """FreeLB on cross-entropy + `bottleneck` * U - `anchoring` * I."""

    steps: int = 3
    ascent: InputAscent = InputAscent(alpha=0.04, sigma=0.08, warm_up=True)
    bottleneck: float = 5e-3
    anchoring: float = 5e-3

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def initial_state(self, model: Any) -> State:
        table = model.get_input_embeddings().weight
        critic = nn.ModuleDict({"hidden": nn.Linear(2 * model.config.hidden_size, 300), "out": nn.Linear(300, 1)})
        return dict(critic.to(table).named_parameters())

    def step(self, passes: Passes, state: State) -> None:
        train_along_ascent(passes, self.ascent, self.steps, partial(self._objective, state))

    def _objective(self, critic: State, part: Part) -> tuple[Tensor, Tensor]:
        dtype, real = part.delta.dtype, part.mask.bool()
        states = part.outputs.get("hidden_states") or part.outputs["encoder_hidden_states"]
        local = states[0].to(dtype)
        whole = states[-1][:, 0].to(dtype)
        tokens = local[real]
        others = tokens[torch.randint(len(tokens), (len(tokens),), device=tokens.device)]
        loss = part.loss + self.bottleneck * 0.5 * (tokens - others).square().sum(1).mean()
        (gradient,) = torch.autograd.grad(loss * part.scale, part.delta, retain_graph=True)

        # Anchors are the tokens from the 50th to the 90th percentile of their text's gradient norms.
        rank = gradient.norm(dim=2).masked_fill(~real, torch.inf).argsort(1).argsort(1)
        lengths = real.sum(1, keepdim=True)
        rows, columns = torch.nonzero((2 * rank >= lengths) & (10 * rank < 9 * lengths), as_tuple=True)
        if len(rows):
            groups = torch.randperm(len(rows), device=rows.device).split(len(whole))
            information = [_info_nce(critic, local[rows[g], columns[g]], whole[rows[g]]) for g in groups]
            loss = loss - self.anchoring * torch.stack(information).mean()
        return loss, gradient


def _info_nce(critic: State, local: Tensor, whole: Tensor) -> Tensor:
    """A lower bound on the information that row i of `local` shares with row i of `whole`."""
    # The first layer is linear in each half of a pair, so m * m pairs need only 2m products.
    left, right = critic["hidden.weight"].split([local.shape[1], whole.shape[1]], dim=1)
    hidden = linear(local, left)[None] + linear(whole, right, critic["hidden.bias"])[:, None]
    scores = softplus(linear(hidden.relu(), critic["out.weight"], critic["out.bias"]))[..., 0]
    return scores.diagonal().mean() - (scores.logsumexp(1) - log(len(scores))).mean()
