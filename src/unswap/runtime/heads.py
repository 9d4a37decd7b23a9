"""The things that are read from an encoder, each on the stock model and on the lean pass."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from unswap.errors import InputError
from unswap.runtime.encoders import ENCODERS
from unswap.runtime.linear import fused
from unswap.runtime.packing import Pack, Tokens


class Head(Protocol):
    def stock(self, outputs: Any, rows: Sequence[Tokens], mask: Tensor) -> Tensor:
        """Pick the result out of the stock model's outputs on a padded batch."""

    def lean(self, model: Any, precision: str) -> Callable[[Pack], Tensor]:
        """Build the fast pass for a model of one of the families in ENCODERS."""


class ClassLogits:
    """A row of logits for each sequence."""

    def stock(self, outputs: Any, rows: Sequence[Tokens], mask: Tensor) -> Tensor:
        logits = getattr(outputs, "logits", None)
        if logits is None or logits.dim() != 2:
            raise InputError(
                "The model does not give one row of logits for each text. "
                "Load it with AutoModelForSequenceClassification."
            )
        return logits

    def lean(self, model: Any, precision: str) -> Callable[[Pack], Tensor]:
        family = model.config.model_type
        encoder = ENCODERS[family](model.base_model, precision)
        head = {
            "bert": lambda x: model.classifier(model.bert.pooler(x[:, None])),
            "distilbert": lambda x: model.classifier(model.pre_classifier(x).relu()),
            "modernbert": lambda x: model.classifier(model.head(x)),
        }.get(family, lambda x: model.classifier(x[:, None]))
        if getattr(model.config, "classifier_pooling", None) == "mean":
            return lambda pack: head(pack.mean(encoder(pack, None)).to(model.dtype))
        return lambda pack: head(encoder(pack, pack.starts).to(model.dtype))


def two_sided(logits: Tensor) -> Tensor:
    """A single logit is the log-odds of class 1."""
    return torch.cat([torch.zeros_like(logits), logits], 1) if logits.shape[1] == 1 else logits


class TokenLogits:
    """A row of logits over the vocabulary for each position that is read."""

    def stock(self, outputs: Any, rows: Sequence[Tokens], mask: Tensor) -> Tensor:
        return torch.cat([logits[list(row.reads)] for logits, row in zip(outputs.logits, rows)])

    def lean(self, model: Any, precision: str) -> Callable[[Pack], Tensor]:
        family = model.config.model_type
        encoder = ENCODERS[family](model.base_model, precision)
        transform = {
            "bert": lambda x: model.cls.predictions.transform(x),
            "distilbert": lambda x: model.vocab_layer_norm(model.activation(model.vocab_transform(x))),
            "modernbert": lambda x: model.head(x),
        }.get(family, lambda x: model.lm_head.layer_norm(torch.nn.functional.gelu(model.lm_head.dense(x))))
        decoder = fused(precision, model.get_output_embeddings())
        return lambda pack: decoder(transform(encoder(pack, pack.reads).to(model.dtype)))


class MeanState:
    """The mean of the last layer over each sequence."""

    def stock(self, outputs: Any, rows: Sequence[Tokens], mask: Tensor) -> Tensor:
        return (outputs.last_hidden_state * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def lean(self, model: Any, precision: str) -> Callable[[Pack], Tensor]:
        encoder = ENCODERS[model.config.model_type](model.base_model, precision)
        return lambda pack: pack.mean(encoder(pack, None))


class TokenStates:
    """The last layer's state at each position that is read."""

    def stock(self, outputs: Any, rows: Sequence[Tokens], mask: Tensor) -> Tensor:
        return torch.cat([states[list(row.reads)] for states, row in zip(outputs.last_hidden_state, rows)])

    def lean(self, model: Any, precision: str) -> Callable[[Pack], Tensor]:
        encoder = ENCODERS[model.config.model_type](model.base_model, precision)
        return lambda pack: encoder(pack, pack.reads)
