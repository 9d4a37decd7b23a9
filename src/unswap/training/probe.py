"""Find out, by running a model, whether it can be perturbed and on which side it ignores padding."""

from typing import Any

import torch
from torch import Tensor

from unswap.errors import InputError
from unswap.runtime.embeddings import perturbed
from unswap.runtime.runner import evaluating

LENGTH = 13  # a prime, so that it fills no attention window
PADDING = 6
TOLERANCE = 1e-4  # of the logits' norm
HALF_PRECISION_TOLERANCE = 0.05
_MISFITS = (AttributeError, IndexError, NotImplementedError, RuntimeError, TypeError, ValueError)


def check_perturbable(model: Any) -> None:
    """Every method needs the gradient with respect to each token's embedding."""
    try:
        table = model.get_input_embeddings().weight
        delta = table.new_zeros(1, LENGTH, table.shape[1], requires_grad=True)
        with torch.enable_grad(), evaluating(model), perturbed(model, delta):
            logits = model(input_ids=_ids(model))[0]
            torch.autograd.grad(logits.sum(), delta)
    except torch.OutOfMemoryError:
        raise
    except _MISFITS as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(
            f"Cannot train a {type(model).__name__}, as it gives no gradient for each token's embedding ({cause}). "
            "Use an unwrapped Hugging Face classifier of another architecture."
        ) from error


@torch.no_grad()
def harmless_padding(model: Any) -> set[str]:
    """The sides, of "left" and "right", on which padding leaves the logits as they are."""
    ids = _ids(model)
    filler = getattr(model.config, "pad_token_id", None) or 0
    tolerance = TOLERANCE if model.dtype.itemsize >= 4 else HALF_PRECISION_TOLERANCE
    sides = set()
    with evaluating(model), torch.autocast(ids.device.type, enabled=False):
        alone = model(input_ids=ids)[0]
        for side, amounts in {"left": (PADDING, 0), "right": (0, PADDING)}.items():
            padded_ids = torch.nn.functional.pad(ids, amounts, value=filler)
            mask = torch.nn.functional.pad(torch.ones_like(ids), amounts)
            padded = model(input_ids=padded_ids, attention_mask=mask)[0]
            if padded.shape == alone.shape and (padded - alone).norm() <= tolerance * alone.norm():
                sides.add(side)
    return sides


def _ids(model: Any) -> Tensor:
    """One row of ordinary tokens. It ends in the end token, which is the one that BART and T5 read."""
    table = model.get_input_embeddings().weight
    filler = getattr(model.config, "pad_token_id", None)
    end = getattr(model.config, "eos_token_id", None)
    ordinary = [token for token in range(min(len(table), 2 * LENGTH)) if token not in (filler, end)]
    ids = (ordinary * LENGTH)[-LENGTH:]
    if model.config.is_encoder_decoder and isinstance(end, int):
        ids[-1] = end
    return torch.tensor([ids], device=table.device)
