"""Add a perturbation to a model's word embeddings for the length of a block."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor


@contextmanager
def perturbed(model: Any, delta: Tensor) -> Iterator[None]:
    """Add `delta` (rows, tokens, width) to the look-up, before position embeddings and LayerNorm.

    A hook, because passing `inputs_embeds` changes how RoBERTa derives positions.
    """
    with model.get_input_embeddings().register_forward_hook(lambda _, __, output: output + delta.to(output.dtype)):
        yield
