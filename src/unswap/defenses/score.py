"""What a defense may ask of the classifier behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from unswap.core.classifier import Classifier
from unswap.core.decision import Decision, flag_lead, with_flag_lead
from unswap.core.text import Input


@dataclass(frozen=True, kw_only=True)
class Score:
    """Call it with texts for their logits. So a defense stores no labels and no cut-offs."""

    logits: Callable[[Sequence[Input]], np.ndarray]
    decision: Decision
    unknown: str  # what to write for a word that the model should know nothing about
    flagging: tuple[int, ...] = ()  # the labels that flag, if the model is a guard

    @classmethod
    def of(cls, classifier: Classifier, flagging: Sequence[int] = (), *, fast: bool = False) -> Self:
        logits = classifier.fast_logits if fast else classifier.logits
        return cls(logits=logits, decision=classifier.decision, unknown=classifier.unknown, flagging=tuple(flagging))

    def __call__(self, texts: Sequence[Input]) -> np.ndarray:
        return self.logits(texts)

    def lead(self, logits: np.ndarray) -> np.ndarray:
        """For a guard: above 0 for each row that it flags, at its cut-off."""
        return flag_lead(self.decision, self.flagging, logits)

    def with_lead(self, logits: np.ndarray, lead: np.ndarray) -> np.ndarray:
        """For a guard: `logits`, with those of the labels that flag moved so that each row has its `lead`."""
        return with_flag_lead(self.decision, self.flagging, logits, lead)
