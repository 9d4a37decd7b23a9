"""What defenses are fitted for, and what fitting gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unswap.core.classifier import Classifier
from unswap.data.examples import Example
from unswap.defenses.defense import Defense
from unswap.language.language import Language


@dataclass(frozen=True)
class Task:
    """A model and the rows from which to harden it. The model may have been trained on any of them.

    An example's `label_index` is among the model's labels. For a guard it is 1 for a text to flag, and 0 otherwise.
    """

    model: Classifier  # with no defense, at its cut-offs
    flagging: tuple[int, ...]  # the labels that flag; empty unless the model is a guard
    fit: Sequence[Example]  # for training defenses
    tune: Sequence[Example]  # for setting their cut-offs
    language: Language
    max_clean_loss: float  # a share, such as 0.01
    seed: int
    announce: Callable[[str], None]


@dataclass(frozen=True)
class Candidate:
    """One way to defend the model, fitted and ready."""

    name: str
    defenses: Sequence[Defense]  # a text meets them in order
