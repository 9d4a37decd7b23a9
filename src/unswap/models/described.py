"""What zero-shot and prompted models share: a user describes their labels in words, and they take single texts."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unswap.core.text import Input
from unswap.errors import InputError, excerpt
from unswap.models.hub import load_model, load_tokenizer
from unswap.runtime.hardware import pick_device

TEXT = "{text}"  # where a user's text goes, in a prompt or a request


class DescribedClassifier(ABC):
    """A part of `Classifier`. The text is only a piece of what the network reads, so it has no gradients or drafts."""

    bare = None
    name: str
    labels: list[str]

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._checked_logits(texts, fast=False)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._checked_logits(texts, fast=True)

    def gradients(self) -> None:
        return None

    def drafts(self) -> None:
        return None

    @abstractmethod
    def _logits(self, texts: Sequence[str], *, fast: bool) -> np.ndarray:
        """There is at least one text."""

    def _checked_logits(self, texts: Sequence[Input], *, fast: bool) -> np.ndarray:
        if not len(texts):
            return np.zeros((0, len(self.labels)), np.float32)
        logits = self._logits([single(text, self.name) for text in texts], fast=fast)
        if not np.isfinite(logits).all():  # no search can win against NaN, so the text would count as robust
            raise FloatingPointError(f"{self.name} gave a logit that is not a finite number.")
        return logits


def wordings(labels: Mapping[Any, Any] | Sequence[str]) -> dict[str, list[str]]:
    """For each label's name, the strings that stand for it. In a list, each stands for itself."""
    if isinstance(labels, str) or not labels:
        raise InputError(f"`labels` is a list, or a table from each label to its wording, not {labels!r}.")
    pairs = labels.items() if isinstance(labels, Mapping) else zip(labels, labels)
    found: dict[str, list[str]] = {}
    for name, wording in pairs:
        strings = list(wording) if isinstance(wording, list | tuple) else [wording]
        if not strings or not all(isinstance(string, str) and string for string in strings):
            raise InputError(f"The label {name!r} needs some text as its wording, not {wording!r}.")
        if str(name) in found:
            raise InputError(f"`labels` has {name!r} twice.")
        found[str(name)] = strings
    return found


def single(text: Input, reader: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{reader} takes one text, not a pair such as {excerpt(text)}.")
    return text


def network_of(model: Any, tokenizer: Any, auto_class: Any, device: str | None) -> tuple[Any, Any]:
    """A model and its tokenizer, each of which may be given by name. Only a model that is loaded here is moved."""
    if isinstance(model, str | os.PathLike):
        where = pick_device(device)
        model = load_model(auto_class, os.fspath(model)).to(where)
    if not hasattr(model, "get_input_embeddings"):
        raise InputError(f"`model` is a Hub name, a folder or a transformers model, not {excerpt(model)}.")
    if tokenizer is None:
        tokenizer = model.name_or_path
    if isinstance(tokenizer, str | os.PathLike):
        tokenizer = load_tokenizer(os.fspath(tokenizer))
    return model, tokenizer
