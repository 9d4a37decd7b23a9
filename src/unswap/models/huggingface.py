"""A Hugging Face sequence classifier as a `Classifier`."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification
from transformers.utils import find_adapter_config_file

from unswap.core.classifier import Description, Drafts, Gradients
from unswap.core.decision import Argmax, Decision, Independent
from unswap.core.text import Input, last_field
from unswap.errors import InputError
from unswap.models.adapter import load_adapter
from unswap.models.drafts import drafts_for
from unswap.models.fingerprint import fingerprint
from unswap.models.gradients import EmbeddingGradients, gradient_works
from unswap.models.hub import load_model, load_tokenizer, loading, token_limit
from unswap.models.options import LoadOptions
from unswap.runtime.hardware import is_out_of_memory, pick_device
from unswap.runtime.heads import ClassLogits, two_sided
from unswap.runtime.runner import Runner

MULTI_LABEL = "multi_label_classification"  # a config's `problem_type`


class HuggingFaceClassifier:
    """A transformers model and its tokenizer. The model is only read.

    Args:
        model: A sequence classifier.
        tokenizer: Its tokenizer.
        precision: Of the fast pass, which steers a search but never decides a result.
        name: What reports call the model.
        max_length: The most tokens that are read, if the deployed model cuts texts at a length of its own.
        labels: Names for the classes, in place of the config's.
        multi_label: Whether each label is scored on its own, by a sigmoid. By default the config says.

    Example:
        classifier = HuggingFaceClassifier(model, tokenizer, max_length=128)
        classifier.logits(["A fine film."])
    """

    bare = None

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        *,
        precision: str = "auto",
        name: str | None = None,
        max_length: int | None = None,
        labels: Sequence[Any] | None = None,
        multi_label: bool | None = None,
    ) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.name = name or model.name_or_path or type(model).__name__
        _refuse_regression(model.config, self.name)
        if multi_label is None:
            multi_label = scores_each_label(model.config)
        self.multi_label = multi_label and model.config.num_labels > 1  # one logit is read as two classes
        self.decision: Decision = Independent() if self.multi_label else Argmax()
        self.labels = _label_names(model.config, labels)
        self.unknown = tokenizer.unk_token or "[UNK]"
        self.asked_precision = precision
        self.runner = Runner(model, tokenizer, ClassLogits(), precision, token_limit(model, tokenizer, max_length))

    @classmethod
    def from_pretrained(cls, name: str, *, precision: str = "auto", device: str | None = None) -> Self:
        """`name` is a Hub name or a folder, of a whole checkpoint or of a PEFT adapter."""
        where = pick_device(device)
        with loading(name):
            is_adapter = not Path(name, "config.json").exists() and find_adapter_config_file(name)
        if is_adapter:
            model, tokenizer = load_adapter(name)
        else:
            model, tokenizer = load_model(AutoModelForSequenceClassification, name), load_tokenizer(name)
        return cls(model.to(where), tokenizer, precision=precision, name=name)

    def with_options(self, precision: str | None = None, labels: Sequence[Any] | None = None) -> Self:
        """A copy that shares the weights. An option that is None stays as it is."""
        return type(self)(
            self.model,
            self.tokenizer,
            precision=precision or self.asked_precision,
            name=self.name,
            max_length=self.runner.limit,
            labels=self.labels if labels is None else labels,
            multi_label=self.multi_label,
        )

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._logits(texts, fast=False)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._logits(texts, fast=True)

    def visible_span(self, text: Input) -> tuple[int, int]:
        if not self.tokenizer.is_fast:  # only those report offsets
            return 0, len(last_field(text))
        spans = self.runner.tokenize_with_spans([text])[1][0]
        spans = spans[spans[:, 1] > 0]
        return (int(spans[0, 0]), int(spans[-1, 1])) if len(spans) else (0, 0)

    def truncates(self, text: Input) -> bool:
        return self.runner.truncates(text)

    def describe(self) -> Description:
        state = self.runner.refresh()
        settings = [self.runner.limit, MULTI_LABEL] if self.multi_label else [self.runner.limit]
        revision = fingerprint(self.model, self.tokenizer, *settings, state=state)
        return Description(model=self.name, revision=revision, precision=self.runner.precision)

    def drafts(self) -> Drafts | None:
        """Whoever asks for fp32 gets each recipe exactly."""
        return None if self.asked_precision.lower() == "fp32" else drafts_for(self.runner)

    def gradients(self) -> Gradients | None:
        try:
            return self._gradients
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            return None  # the probe runs again next time

    @cached_property
    def _gradients(self) -> Gradients | None:
        has_offsets = self.tokenizer.is_fast  # they tell which tokens are a word's
        return EmbeddingGradients(self.runner) if has_offsets and gradient_works(self.runner) else None

    def _logits(self, texts: Sequence[Input], *, fast: bool) -> np.ndarray:
        if not len(texts):
            return np.zeros((0, len(self.labels)), np.float32)
        logits = self.runner.rows(texts, fast=fast)
        if not np.isfinite(logits).all():  # no search can win against NaN, so the text would count as robust
            raise FloatingPointError(f"{self.name} gave a logit that is not a finite number.")
        return two_sided(torch.from_numpy(logits)).numpy()


def open_checkpoint(model: Any, options: LoadOptions) -> HuggingFaceClassifier | None:
    if not isinstance(model, str | os.PathLike):
        return None
    if Path(model).is_file():
        raise InputError(f"{model} is a file. Give a model's folder or Hub name, or module:name for an object.")
    return HuggingFaceClassifier.from_pretrained(os.fspath(model), precision=options.precision, device=options.device)


def open_network(model: Any, options: LoadOptions) -> HuggingFaceClassifier | None:
    if not hasattr(model, "get_input_embeddings"):
        return None
    tokenizer = options.tokenizer or load_tokenizer(model.name_or_path)
    return HuggingFaceClassifier(model, tokenizer, precision=options.precision)


def scores_each_label(config: Any) -> bool:
    return config.problem_type == MULTI_LABEL or getattr(config, "function_to_apply", None) == "sigmoid"


def _refuse_regression(config: Any, name: str) -> None:
    if config.problem_type == "regression":
        raise InputError(
            f"{name} is a regression model: its outputs are values, not classes. "
            "Wrap it in a function from texts to the label that you act on."
        )


def _label_names(config: Any, given: Sequence[Any] | None) -> list[str]:
    names = [str(config.id2label[index]) for index in range(config.num_labels)]
    if len(names) == 1:
        names = ["0", "1"] if names == ["LABEL_0"] else [f"not {names[0]}", names[0]]
    if given is None:
        return names
    if len(given) != len(names):
        raise InputError(f"--labels has {len(given)} names, and the model has {len(names)} outputs.")
    return list(map(str, given))
