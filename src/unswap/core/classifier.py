"""What unswap needs from a classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from unswap.core.decision import Decision
from unswap.core.goal import Goal
from unswap.core.text import Input


@dataclass(frozen=True, kw_only=True)
class Description:
    """What a run records to identify a model."""

    model: str
    revision: str | None  # a digest of all that decides its answers; None for code, of which nothing can be proved
    precision: str = "stock"  # of the fast pass
    output: str | None = None  # what a function returns
    repair: dict[str, Any] | None = None
    random: bool = False
    cutoffs: dict[str, float] | None = None  # by label, if the user has set any
    guard: dict[str, Any] | None = None  # `flags`: the labels that flag, `of`: all of the model's, and `cutoff`


@dataclass(frozen=True)
class GradientQuery:
    """Asks how replacing words of `text` would move the margin of `goal`."""

    text: Input
    goal: Goal
    swaps: tuple[tuple[tuple[int, int], tuple[str, ...]], ...]  # a word's span in the last field, and its candidates


class Gradients(Protocol):
    def gains(self, queries: Sequence[GradientQuery]) -> list[list[np.ndarray]]:
        """For each query and each of its words, every candidate's first-order gain in the attacker's margin."""


@dataclass(frozen=True)
class DraftQuery:
    """Asks for rough logits of `text` after each of `edits` alone. There is at least one."""

    text: Input
    edits: tuple[tuple[int, int, str], ...]  # a span of the last field, and what replaces it
    neighbours: int = 1  # tokens on each side of an edit that are computed again too


@dataclass(frozen=True, kw_only=True)
class Drafts:
    """A cheap way to order edits. It keeps the texts that it read last, so one is made for each run."""

    logits: Callable[[Sequence[Input]], np.ndarray]  # as `fast_logits`, and the texts are ready to be drafted on
    estimates: Callable[[Sequence[DraftQuery]], list[np.ndarray]]  # for each, the text's logits and then each edit's
    room: int  # the tokens that it can keep


Preview = Callable[[Sequence[str]], list[str]]  # what a model's defenses would probably make of each word


@runtime_checkable
class Classifier(Protocol):
    """A model as unswap sees it, with or without defenses. `unswap.load` and `unswap.defend` return one.

    Example:
        model = unswap.load("model/")
        logits = model.logits(["A fine film."])
        print(model.labels[logits[0].argmax()])
    """

    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def decision(self) -> Decision: ...

    @property
    def unknown(self) -> str:
        """What to write for a word that the model should know nothing about."""

    @property
    def bare(self) -> "Classifier | None":
        """The model without its defenses, or None if it has none."""

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        """(texts, labels), from the model exactly as it is deployed."""

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        """An approximation that may steer a search but never decides its outcome."""

    def gradients(self) -> Gradients | None:
        """None unless they are known to work."""

    def drafts(self) -> Drafts | None:
        """None if every candidate needs a full pass."""

    def visible_span(self, text: Input) -> tuple[int, int]:
        """The span of characters of the last field that the model reads."""

    def truncates(self, text: Input) -> bool:
        """Whether the model would leave any of `text` unread."""

    def describe(self) -> Description: ...

    def with_options(self, *, precision: str | None = None, labels: Sequence[str] | None = None) -> "Classifier":
        """The same model with another fast pass or other names for its labels."""
