"""Lengthen a small model's ascent as it learns.

The papers chose their steps for BERT-base. Against those, a smaller model finds that ignoring the text is the most
robust answer, and never leaves it. Here the ascent is as long as the model's skill under that very ascent, so it
starts at nothing, and shortens again if the model starts to ignore the text.
"""

from math import log
from typing import Any

import torch

from unswap.training.methods.guessing import class_indices, label_shares, losses
from unswap.training.methods.method import Method, State
from unswap.training.passes import Passes, average_over_ranks

BERT_BASE_WIDTH = 768
MEMORY = 0.9  # the share of the running losses that a step keeps


def needs_warm_up(model: Any, method: Method) -> bool:
    ascent = getattr(method, "ascent", None)
    return getattr(ascent, "warm_up", False) and _width(model) < BERT_BASE_WIDTH


class WarmUp:
    """`strength` is the share of the papers' ascent that the next step takes."""

    def __init__(self, model: Any) -> None:
        weight = next(weight for weight in model.parameters() if weight.requires_grad)  # never in half precision
        classes = model.config.num_labels
        self.strength = weight.new_zeros(())
        self.label_counts = weight.new_ones(classes)
        self.losses = weight.new_full((2,), log(classes))  # running means: under attack, and of guessing
        self.state: State = {
            "warm_up.strength": self.strength,
            "warm_up.label_counts": self.label_counts,
            "warm_up.losses": self.losses,
        }

    def update(self, passes: Passes) -> None:
        """Count in the step's last pass, which is its most attacked."""
        labels = class_indices(passes)
        if labels is None or not passes.logits:  # skill cannot be measured, as with regression
            self.strength.fill_(_width(passes.model) / BERT_BASE_WIDTH)
            return
        latest = losses(passes, labels, label_shares(labels, self.label_counts))
        average_over_ranks([latest])
        if torch.isfinite(latest).all():  # an fp16 overflow says nothing about skill
            self.losses.lerp_(latest, 1 - MEMORY)
        attacked, guessing = self.losses
        self.strength.copy_((1 - attacked / guessing).clamp(min=0))


def _width(model: Any) -> int:
    return model.get_input_embeddings().weight.shape[1]
