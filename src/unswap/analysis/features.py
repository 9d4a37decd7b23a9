"""Read what each layer of a classifier makes of a text."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from unswap.core.text import Input
from unswap.errors import InputError
from unswap.models.huggingface import HuggingFaceClassifier
from unswap.runtime.packing import Tokens
from unswap.runtime.runner import returning_dicts


def layer_features(model: HuggingFaceClassifier, texts: list[Input]) -> list[Tensor]:
    """For each layer, (texts, width): the mean over tokens. The logits come last."""
    # Equal lengths, because some models pad or pool their states, and no mask would fit those.
    rows = model.runner.tokenize(texts)
    order: list[int] = []
    batches = []
    for indices, layers in model.runner.in_batches(rows, partial(_layers, model), model.runner.unpadded_batching):
        order.extend(indices)
        batches.append(layers)
    original_order = np.argsort(order)
    return [torch.cat(layer).float().cpu()[original_order] for layer in zip(*batches)]


@torch.no_grad()
def _layers(model: HuggingFaceClassifier, rows: list[Tokens]) -> list[Tensor]:
    with returning_dicts(model.model):
        outputs = model.model(**model.runner.padded(rows), output_hidden_states=True)
    kinds = ("hidden_states", "encoder_hidden_states", "decoder_hidden_states")
    states = [state for kind in kinds for state in outputs.get(kind) or ()]
    if not states:
        raise InputError(f"{model.name} does not return its hidden states, which this analysis needs.")
    means = [state.float().mean(1) for state in states]
    return [*means, outputs.logits]
