"""An entailment (NLI) model with candidate labels as a `Classifier`, scored as by transformers' zero-shot pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from transformers import AutoModelForSequenceClassification

from unswap.core.classifier import Description
from unswap.core.decision import Argmax, Decision, Independent
from unswap.core.text import Input
from unswap.errors import InputError
from unswap.models.described import DescribedClassifier, network_of, single, wordings
from unswap.models.fingerprint import fingerprint
from unswap.models.hub import token_limit
from unswap.models.options import LoadOptions
from unswap.runtime.premises import PremiseRunner


@dataclass(frozen=True)
class ZeroShot:
    """An entailment (NLI) model with candidate labels, for `unswap.load`. It scores as transformers' pipeline does.

    Args:
        model: A Hub name, a folder or a transformers model. One of its outputs is named like "entailment".
        labels: The candidate labels, or a mapping from each label to its wording in the hypothesis.
        hypothesis_template: Each candidate goes in place of {}.
        multi_label: Whether each label is scored on its own.
        tokenizer: If none is saved beside the model.
        max_length: The most tokens of a text and a hypothesis together. Only the text is cut.

    Example:
        guard = unswap.ZeroShot("facebook/bart-large-mnli", {"ham": "a personal message", "spam": "an advertisement"})
        unswap.load(guard).logits(["Claim your prize today"])
    """

    model: Any
    labels: Mapping[Any, str] | Sequence[str]
    _: KW_ONLY
    hypothesis_template: str = "This example is {}."
    multi_label: bool = False
    tokenizer: Any = None
    max_length: int | None = None


class ZeroShotClassifier(DescribedClassifier):
    """`described` holds a loaded model and tokenizer."""

    def __init__(self, described: ZeroShot, *, name: str, precision: str, labels: Sequence[str] | None = None) -> None:
        self.described = described
        self.name = name
        self.asked_precision = precision
        self.unknown = described.tokenizer.unk_token or "[UNK]"
        candidates = wordings(described.labels)
        self.hypotheses = [_hypothesis(described.hypothesis_template, wording) for wording in candidates.values()]
        # The pipeline weighs a lone candidate against its contradiction, which makes two classes.
        self._is_lone = len(candidates) == 1
        own_labels = [f"not {next(iter(candidates))}", *candidates] if self._is_lone else list(candidates)
        self.labels = list(labels or own_labels)
        self.decision: Decision = Independent() if described.multi_label and not self._is_lone else Argmax()
        self._entailment = _entailment_index(described.model.config, name)
        limit = token_limit(described.model, described.tokenizer, described.max_length)
        _check_room(described.tokenizer, self.hypotheses, limit)
        self.runner = PremiseRunner(described.model, described.tokenizer, precision, limit, self.hypotheses[0])

    def visible_span(self, text: Input) -> tuple[int, int]:
        """What is read beside at least one hypothesis."""
        premise = single(text, self.name)
        if not self.runner.tokenizer.is_fast:  # only those report offsets
            return 0, len(premise)
        starts, ends = zip(*(self.runner.premise_span(premise, hypothesis) for hypothesis in self.hypotheses))
        return min(starts), max(ends)

    def truncates(self, text: Input) -> bool:
        return any(map(self.runner.truncates, self._pairs([single(text, self.name)])))

    def describe(self) -> Description:
        runner = self.runner
        settings = [runner.limit, self.hypotheses, self.described.multi_label]
        revision = fingerprint(runner.model, runner.tokenizer, *settings, state=runner.refresh())
        return Description(model=self.name, revision=revision, precision=runner.precision)

    def with_options(self, *, precision: str | None = None, labels: Sequence[str] | None = None) -> Self:
        precision = precision or self.asked_precision
        return type(self)(self.described, name=self.name, precision=precision, labels=labels or self.labels)

    def _pairs(self, texts: Sequence[str]) -> list[Input]:
        return [(text, hypothesis) for text in texts for hypothesis in self.hypotheses]

    def _logits(self, texts: Sequence[str], *, fast: bool) -> np.ndarray:
        rows = self.runner.rows(self._pairs(texts), fast=fast).reshape(len(texts), len(self.hypotheses), -1)
        entailment = rows[..., self._entailment]
        contradiction = rows[..., -1 if self._entailment == 0 else 0]  # by place and not by name, as in the pipeline
        if self._is_lone:
            return np.hstack([contradiction, entailment])
        return entailment - contradiction if self.described.multi_label else entailment


def open_zero_shot(source: Any, options: LoadOptions) -> ZeroShotClassifier | None:
    if type(source).__name__ == "ZeroShotClassificationPipeline":  # a subclass may decide in any way, so it is called
        source = _settings_of(source, options.labels)
    if not isinstance(source, ZeroShot):
        return None
    tokenizer = source.tokenizer or options.tokenizer
    model, tokenizer = network_of(source.model, tokenizer, AutoModelForSequenceClassification, options.device)
    name = options.name or model.name_or_path or type(model).__name__
    return ZeroShotClassifier(replace(source, model=model, tokenizer=tokenizer), name=name, precision=options.precision)


def _settings_of(pipeline: Any, labels: Sequence[Any] | None) -> ZeroShot:
    settings = pipeline._preprocess_params | pipeline._postprocess_params
    candidates = settings.pop("candidate_labels", labels)
    if not candidates:
        raise InputError("This zero-shot pipeline was made without candidate_labels. Name them with --labels.")
    return ZeroShot(pipeline.model, candidates, tokenizer=pipeline.tokenizer, **settings)


def _hypothesis(template: str, wording: Sequence[str]) -> str:
    if len(wording) > 1:
        raise InputError(f"A zero-shot label has one wording, not {wording!r}.")
    try:
        hypothesis = template.format(wording[0])
    except (LookupError, ValueError):
        hypothesis = template
    if hypothesis == template:
        raise InputError(f"`hypothesis_template` needs one {{}} for the label, and is {template!r}.")
    return hypothesis


def _entailment_index(config: Any, name: str) -> int:
    names = config.label2id or {}
    for label, index in names.items():
        if label.lower().startswith("entail"):
            return int(index)
    raise InputError(
        f"{name} has no output named entailment, only {list(names)}. "
        "Use a model that was trained on NLI, or name its outputs in its config's label2id."
    )


def _check_room(tokenizer: Any, hypotheses: Sequence[str], limit: int) -> None:
    for hypothesis in hypotheses:
        taken = len(tokenizer.tokenize(hypothesis)) + tokenizer.num_special_tokens_to_add(pair=True)
        if taken >= limit:
            raise InputError(f"The hypothesis {hypothesis!r} leaves a text none of the model's {limit} tokens.")
