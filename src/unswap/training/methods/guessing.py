"""Compare a model's loss on a step's examples with the loss of guessing by the labels' shares."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from unswap.training.passes import Passes, average_over_ranks


def class_indices(passes: Passes) -> Tensor | None:
    """Each example's class, or None if the labels are anything else, such as scores."""
    classes = passes.model.config.num_labels
    if classes < 2 or not all(_has_one_integer_a_row(batch.get("labels")) for batch in passes.batches):
        return None
    labels = torch.cat([batch["labels"].flatten().long() for batch in passes.batches])
    is_class = (labels >= 0) & (labels < classes)
    return labels if is_class.all() else None


def initial_label_counts(model: Any) -> Tensor:
    """One of each, so that no class has a share of 0."""
    weight = next(weight for weight in model.parameters() if weight.requires_grad)  # never in half precision
    return weight.new_ones(model.config.num_labels)


def label_shares(labels: Tensor, counts: Tensor) -> Tensor:
    """Add `labels` to `counts`, and return each one's share of all rows so far."""
    seen = torch.bincount(labels, minlength=len(counts)).to(counts)
    average_over_ranks([seen], mean=False)
    counts.add_(seen)
    return counts[labels] / counts.sum()


def model_and_guessing_losses(passes: Passes, labels: Tensor, shares: Tensor) -> Tensor:
    """The cross-entropy of the last pass, and that of guessing."""
    logits = torch.cat(passes.logits).to(shares)
    model_loss = cross_entropy(logits, labels)
    guessing_loss = -shares.log().mean()
    return torch.stack([model_loss, guessing_loss])


def gain_over_guessing(losses: Tensor) -> Tensor:
    """0 for a model that is no better than guessing, up to 1 for one without loss."""
    model_loss, guessing_loss = losses
    return (1 - model_loss / guessing_loss).nan_to_num().clamp(min=0)


def _has_one_integer_a_row(labels: Tensor | None) -> bool:
    return labels is not None and not labels.is_floating_point() and labels.numel() == len(labels)
