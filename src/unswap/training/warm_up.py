"""Lengthen a small model's ascent as it learns.

The papers chose their steps for BERT-base. Against those, a smaller model finds that ignoring the text is the most
robust answer, and never leaves it. Here the ascent is as long as the model's skill under that very ascent, so it
starts at nothing, and shortens again if the model starts to ignore the text.
"""

from math import log
from typing import Any

import torch

from unswap.training.method import Method, State
from unswap.training.passes import Passes, average_over_ranks
from unswap.training.skill import class_indices, label_shares, losses

BERT_BASE_WIDTH = 768
MEMORY = 0.9  # the share of the running losses that a step keeps


def needs_warm_up(model: Any, method: Method) -> bool:
    ascent = getattr(method, "ascent", None)
    return getattr(ascent, "warm_up", False) and _width(model) < BERT_BASE_WIDTH


class WarmUp:
    """Keeps the running loss of the attacked passes, and that of guessing by the labels' shares."""

    def __init__(self, model: Any) -> None:
        weight = next(weight for weight in model.parameters() if weight.requires_grad)  # never in half precision
        classes = model.config.num_labels
        self.label_counts = weight.new_ones(classes)
        self.losses = weight.new_full((2,), log(max(classes, 2)))
        self.state: State = {"warm_up.label_counts": self.label_counts, "warm_up.losses": self.losses}

    def strength(self, passes: Passes) -> float:
        """The share of the papers' ascent that this step takes."""
        if class_indices(passes) is None:  # skill cannot be measured, as with regression
            return _width(passes.model) / BERT_BASE_WIDTH
        attacked, guessing = self.losses.tolist()
        return max(0.0, 1 - attacked / guessing)

    def update(self, passes: Passes) -> None:
        """Count in the step's last pass, which is its most attacked."""
        labels = class_indices(passes)
        if labels is None:
            return
        latest = losses(passes, labels, label_shares(labels, self.label_counts))
        average_over_ranks([latest])
        if torch.isfinite(latest).all():  # an fp16 overflow says nothing about skill
            self.losses.lerp_(latest, 1 - MEMORY)


def _width(model: Any) -> int:
    return model.get_input_embeddings().weight.shape[1]
