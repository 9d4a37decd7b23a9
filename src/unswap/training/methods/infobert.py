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
from unswap.training.passes import MicroBatchOutput, Passes

CRITIC_WIDTH = 300
ANCHOR_PERCENTILES = (50, 90)  # of the gradient norms of a text's tokens


@dataclass(frozen=True, kw_only=True)
class InfoBERT:
    """FreeLB on cross-entropy plus two mutual-information terms: `steps` passes, each with a second backward pass.

    Args:
        steps: Of the ascent.
        ascent: The length and start of the steps on the word embeddings.
        bottleneck: The weight of the term that draws the tokens' features together.
        anchoring: The weight of the term that ties the text's feature to those of its anchor tokens.

    Example:
        unswap.train("google-bert/bert-base-uncased", "train.csv", "hardened", method=unswap.InfoBERT())
    """

    steps: int = 3
    ascent: InputAscent = InputAscent(alpha=0.04, sigma=0.08, warm_up=True)
    bottleneck: float = 5e-3
    anchoring: float = 5e-3

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def initial_state(self, model: Any) -> State:
        table = model.get_input_embeddings().weight
        hidden = nn.Linear(2 * model.config.hidden_size, CRITIC_WIDTH)
        out = nn.Linear(CRITIC_WIDTH, 1)
        critic = nn.ModuleDict({"hidden": hidden, "out": out})
        return dict(critic.to(table).named_parameters())

    def step(self, passes: Passes, state: State) -> None:
        train_along_ascent(passes, self.ascent, self.steps, partial(self._objective, state))

    def _objective(self, critic: State, output: MicroBatchOutput) -> tuple[Tensor, Tensor]:
        is_real = output.mask.bool()
        states = output.outputs.get("hidden_states") or output.outputs["encoder_hidden_states"]
        token_features = states[0].to(output.delta.dtype)
        text_features = states[-1][:, 0].to(output.delta.dtype)

        tokens = token_features[is_real]
        partners = tokens[torch.randint(len(tokens), (len(tokens),), device=tokens.device)]
        squared_distance = (tokens - partners).square().sum(1).mean()
        loss = output.loss + self.bottleneck * 0.5 * squared_distance
        (gradient,) = torch.autograd.grad(loss * output.scale, output.delta, retain_graph=True)

        rows, columns = _anchors(gradient, is_real)
        if len(rows):
            information = []
            for group in torch.randperm(len(rows), device=rows.device).split(len(text_features)):
                anchors = token_features[rows[group], columns[group]]
                information.append(_info_nce(critic, anchors, text_features[rows[group]]))
            loss = loss - self.anchoring * torch.stack(information).mean()
        return loss, gradient


def _anchors(gradient: Tensor, is_real: Tensor) -> tuple[Tensor, ...]:
    """The rows and columns of the tokens that matter to the loss, but are not the easiest to attack."""
    norms = gradient.norm(dim=2).masked_fill(~is_real, torch.inf)
    ranks = norms.argsort(1).argsort(1)
    lengths = is_real.sum(1, keepdim=True)
    low, high = ANCHOR_PERCENTILES
    is_anchor = (100 * ranks >= low * lengths) & (100 * ranks < high * lengths)
    return torch.nonzero(is_anchor, as_tuple=True)


def _info_nce(critic: State, tokens: Tensor, texts: Tensor) -> Tensor:
    """A lower bound on the information that row i of `tokens` shares with row i of `texts`."""
    # The first layer is linear in each half of a pair, so m * m pairs need only 2m products.
    token_weight, text_weight = critic["hidden.weight"].split([tokens.shape[1], texts.shape[1]], dim=1)
    from_tokens = linear(tokens, token_weight)
    from_texts = linear(texts, text_weight, critic["hidden.bias"])
    hidden = (from_tokens[None] + from_texts[:, None]).relu()
    scores = softplus(linear(hidden, critic["out.weight"], critic["out.bias"]))[..., 0]  # (texts, tokens)
    true_pairs = scores.diagonal().mean()
    all_pairs = (scores.logsumexp(1) - log(len(scores))).mean()
    return true_pairs - all_pairs
