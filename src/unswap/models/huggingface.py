"""A Hugging Face sequence classifier as a `Classifier`."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification
from transformers.utils import find_adapter_config_file

from unswap.classifier import Description, GradientQuery, Gradients
from unswap.decision import Argmax
from unswap.errors import InputError
from unswap.models.adapter import load_adapter
from unswap.models.fingerprint import fingerprint
from unswap.models.hub import load_model, load_tokenizer, loading, token_limit
from unswap.runtime.embeddings import perturbed
from unswap.runtime.hardware import pick_device
from unswap.runtime.heads import ClassLogits
from unswap.runtime.packing import Tokens
from unswap.runtime.runner import Runner
from unswap.text import Input, last_field


class HuggingFaceClassifier:
    """The model is only read. Make a new one after its weights change, as the fast pass keeps a copy."""

    decision = Argmax()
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
    ) -> None:
        config = model.config
        if config.problem_type == "multi_label_classification" and config.num_labels > 1:
            raise InputError("This is a multi-label model. unswap needs one that picks one class for each text.")
        self.model, self.tokenizer, self.name = model, tokenizer, name or model.name_or_path or type(model).__name__
        self.labels = [str(config.id2label[index]) for index in range(config.num_labels)]
        if config.num_labels == 1:
            self.labels = ["0", "1"] if self.labels == ["LABEL_0"] else [f"not {self.labels[0]}", self.labels[0]]
        if labels is not None:
            if len(labels) != len(self.labels):
                raise InputError(
                    f"--labels (labels=) has {len(labels)} names, and the model has {len(self.labels)} outputs."
                )
            self.labels = list(map(str, labels))
        self.unknown = tokenizer.unk_token or "[UNK]"
        self.runner = Runner(model, tokenizer, ClassLogits(), precision, max_length or token_limit(model, tokenizer))
        self._pieces = lru_cache(1 << 16)(lambda word: tokenizer(" " + word, add_special_tokens=False)["input_ids"])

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
            precision=precision or self.runner.wanted,
            name=self.name,
            max_length=self.runner.limit,
            labels=self.labels if labels is None else labels,
        )

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._logits(texts, fast=False)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self._logits(texts, fast=True)

    def reach(self, text: Input) -> tuple[int, int]:
        if not self.tokenizer.is_fast:  # only those report offsets
            return 0, len(last_field(text))
        spans = self._token_spans([text])[1][0]
        spans = spans[spans[:, 1] > 0]
        return (int(spans[0, 0]), int(spans[-1, 1])) if len(spans) else (0, 0)

    def truncates(self, text: Input) -> bool:
        encoded = self.tokenizer([text], truncation=True, max_length=self.runner.limit + 1)
        return len(encoded["input_ids"][0]) > self.runner.limit

    def describe(self) -> Description:
        revision = fingerprint(self.model, self.tokenizer, self.runner.limit)
        return Description(model=self.name, revision=revision, precision=self.runner.precision)

    def gradients(self) -> Gradients | None:
        return self

    def gains(self, slopes: Sequence[GradientQuery]) -> list[list[np.ndarray]]:
        if not self.tokenizer.is_fast:
            return [[np.zeros(len(words)) for _, words in slope.swaps] for slope in slopes]
        rows, spans = self._token_spans([slope.text for slope in slopes])
        by_row = {id(row): slope for row, slope in zip(rows, slopes)}
        found: list[Any] = [None] * len(slopes)
        for indices, gradients in self.runner.batched(rows, lambda batch: self._gradients(batch, by_row)):
            for index, gradient in zip(indices, gradients):
                found[index] = self._gains(slopes[index], rows[index], spans[index], gradient)
        return found

    def _logits(self, texts: Sequence[Input], *, fast: bool) -> np.ndarray:
        if not len(texts):
            return np.zeros((0, len(self.labels)), np.float32)
        return two_sided(torch.from_numpy(self.runner.rows(texts, fast=fast))).numpy()

    def _token_spans(self, texts: Sequence[Input]) -> tuple[list[Tokens], list[np.ndarray]]:
        """Tokens, and each one's characters in the last field; (0, 0) for those from elsewhere."""
        encoded = self.tokenizer(list(texts), truncation=True, max_length=self.runner.limit)
        rows, spans = [], []
        for text, encoding in zip(texts, encoded.encodings):
            rows.append(Tokens(encoding.ids, encoding.type_ids if "token_type_ids" in encoded else None))
            own = np.array([field == (0 if isinstance(text, str) else 1) for field in encoding.sequence_ids], bool)
            spans.append(np.array(encoding.offsets, int).reshape(-1, 2) * own[:, None])
        return rows, spans

    def _gradients(self, batch: list[Tokens], slopes: dict[int, GradientQuery]) -> Tensor:
        """Of the attacker's margin, with respect to each token's embedding."""
        table = self.model.get_input_embeddings().weight
        with torch.enable_grad():
            delta = table.new_zeros(len(batch), max(len(row.ids) for row in batch), table.shape[1]).requires_grad_()
            with perturbed(self.model, delta):
                logits = two_sided(self.runner.stock(batch))
            scores = logits.detach().float().cpu().numpy()
            weights = np.array([slopes[id(row)].goal.weights(own) for row, own in zip(batch, scores)])
            return torch.autograd.grad(logits, delta, logits.new_tensor(weights))[0]

    @torch.no_grad()
    def _gains(self, slope: GradientQuery, row: Tokens, spans: np.ndarray, gradient: Tensor) -> list[np.ndarray]:
        table, gains = self.model.get_input_embeddings().weight, []
        for (start, end), words in slope.swaps:
            at = np.flatnonzero((spans[:, 0] < end) & (spans[:, 1] > start)).tolist()
            pieces = [self._pieces(word) for word in words]
            ids = torch.tensor([piece for word in pieces for piece in word], dtype=torch.long, device=table.device)
            offsets = torch.tensor(np.cumsum([0, *map(len, pieces)])[:-1], device=table.device)
            # A word of several pieces is taken as their mean, in the place of each piece of the old word.
            new = torch.nn.functional.embedding_bag(ids, table, offsets, mode="mean") @ gradient[at].sum(0)
            old = (table[[row.ids[index] for index in at]] * gradient[at]).sum()
            gains.append((new - old).float().cpu().numpy())
        return gains


def two_sided(logits: Tensor) -> Tensor:
    """A single logit is the log-odds of class 1."""
    return torch.cat([torch.zeros_like(logits), logits], 1) if logits.shape[1] == 1 else logits
