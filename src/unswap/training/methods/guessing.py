"""Compare a model's loss on a step's examples with the loss of guessing by the labels' shares."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from unswap.models.huggingface import MULTI_LABEL
from unswap.training.passes import Passes, average_over_ranks


class Comparison(NamedTuple):
    losses: Tensor  # the model's, and that of guessing
    shares: Tensor  # for each example, its class's share of all rows so far


def initial_label_counts(model: Any) -> Tensor:
    """One of each, so that no class has a share of 0.

    A multi-label model's are two rows, of texts without and with each label. Their last column is for any label.
    """
    weight = next(weight for weight in model.parameters() if weight.requires_grad)  # never in half precision
    labels = model.config.num_labels
    return weight.new_ones((2, labels + 1) if model.config.problem_type == MULTI_LABEL else labels)


def compare_with_guessing(passes: Passes, counts: Tensor) -> Comparison | None:
    """Of the last pass, whose labels are added to `counts`. None if they are no labels, but scores for instance."""
    labels = [batch.get("labels") for batch in passes.batches]
    if not passes.logits or not all(isinstance(own, Tensor) for own in labels):
        return None
    compare = _compare_label_sets if counts.dim() == 2 else _compare_classes
    return compare(passes, labels, counts)  # type: ignore[arg-type]


def gain_over_guessing(losses: Tensor) -> Tensor:
    """0 for a model that is no better than guessing, up to 1 for one without loss."""
    model_loss, guessing_loss = losses
    return (1 - model_loss / guessing_loss).nan_to_num().clamp(min=0)


def _compare_classes(passes: Passes, labels: list[Tensor], counts: Tensor) -> Comparison | None:
    if len(counts) < 2 or not all(map(_has_one_integer_a_row, labels)):
        return None
    classes = torch.cat([own.flatten().long() for own in labels])
    if classes.min() < 0 or classes.max() >= len(counts):
        return None
    _count_in(torch.bincount(classes, minlength=len(counts)).to(counts), counts)
    shares = counts[classes] / counts.sum()
    model_loss = cross_entropy(torch.cat(passes.logits).to(counts), classes)
    guessing_loss = -shares.log().mean()
    return Comparison(torch.stack([model_loss, guessing_loss]), shares)


def _compare_label_sets(passes: Passes, labels: list[Tensor], counts: Tensor) -> Comparison | None:
    """The examples fall into two classes: those that have a label, and those that have none."""
    targets = torch.cat(labels).to(counts)
    logits = torch.cat(passes.logits).to(counts)
    if targets.shape != logits.shape or targets.min() < 0 or targets.max() > 1:
        return None
    has_any = targets.amax(1).round()
    with_label = torch.column_stack([targets, has_any]).sum(0)
    _count_in(torch.stack([len(targets) - with_label, with_label]), counts)
    rates = counts / counts.sum(0)
    model_loss = binary_cross_entropy_with_logits(logits, targets)
    guessing_loss = binary_cross_entropy_with_logits(rates[1, :-1].logit().expand_as(targets), targets)
    return Comparison(torch.stack([model_loss, guessing_loss]), rates[has_any.long(), -1])


def _count_in(seen: Tensor, counts: Tensor) -> None:
    average_over_ranks([seen], mean=False)
    counts.add_(seen)


def _has_one_integer_a_row(labels: Tensor) -> bool:
    return not labels.is_floating_point() and labels.numel() == len(labels)
