"""Lengthen a small model's ascent as it learns.

The papers chose their steps for BERT-base. Against those, a smaller model finds that ignoring the text is the most
robust answer, and never leaves it. Here the ascent is scaled by how far the model beats guessing under that very
ascent. So it starts at nothing, and shortens again if the model starts to ignore the text.
"""

from math import log
from typing import Any

import torch

from unswap.training.methods.guessing import compare_with_guessing, gain_over_guessing, initial_label_counts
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
        self.label_counts = initial_label_counts(model)
        self.strength = self.label_counts.new_zeros(())
        even_guess = log(len(self.label_counts))  # among the classes, or between no and yes
        self.losses = self.label_counts.new_full((2,), even_guess)  # running means: under attack, and of guessing
        self.state: State = {
            "warm_up.strength": self.strength,
            "warm_up.label_counts": self.label_counts,
            "warm_up.losses": self.losses,
        }

    def update(self, passes: Passes) -> None:
        """Count in the step's last pass, which is its most attacked."""
        comparison = compare_with_guessing(passes, self.label_counts)
        if comparison is None:  # there is no guessing to compare with, as in regression
            self.strength.fill_(_width(passes.model) / BERT_BASE_WIDTH)
            return
        latest = comparison.losses
        average_over_ranks([latest])
        if torch.isfinite(latest).all():  # an fp16 overflow says nothing about the model
            self.losses.lerp_(latest, 1 - MEMORY)
        self.strength.copy_(gain_over_guessing(self.losses))


def _width(model: Any) -> int:
    return model.get_input_embeddings().weight.shape[1]
