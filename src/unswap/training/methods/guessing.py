"""Compare a model's loss on a step's examples with the loss of guessing by the labels' shares."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from unswap.training.passes import Passes, average_over_ranks


def class_indices(passes: Passes) -> Tensor | None:
    """Each example's class, or None if the labels are anything else, such as scores."""
    found = [batch.get("labels") for batch in passes.batches]
    if any(own is None or own.is_floating_point() or own.numel() != len(own) for own in found):
        return None
    labels = torch.cat([batch["labels"].flatten().long() for batch in passes.batches])
    is_class = (labels >= 0) & (labels < passes.model.config.num_labels)
    return labels if passes.model.config.num_labels > 1 and is_class.all() else None


def label_shares(labels: Tensor, counts: Tensor) -> Tensor:
    """Count `labels` in, and return each one's share of all rows so far."""
    seen = torch.bincount(labels, minlength=len(counts)).to(counts)
    average_over_ranks([seen], mean=False)
    return counts.add_(seen)[labels] / counts.sum()


def losses(passes: Passes, labels: Tensor, shares: Tensor) -> Tensor:
    """The cross-entropy of the last pass, and that of guessing."""
    logits = torch.cat(passes.logits)
    return torch.stack([cross_entropy(logits.to(shares), labels), -shares.log().mean()])
