"""A causal language model with a prompt and label words as a `Classifier`."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from transformers import AutoModelForCausalLM

from unswap.core.classifier import Description
from unswap.core.decision import Argmax
from unswap.core.text import Input
from unswap.errors import InputError
from unswap.models.described import DescribedClassifier, network_of, single, wordings
from unswap.models.fingerprint import fingerprint
from unswap.models.hub import token_limit
from unswap.models.options import LoadOptions
from unswap.models.prompt import Prompt
from unswap.runtime.causal import CausalRunner

# They start in unlike ways, so what their prompts share is the part that texts seldom merge with.
PROBES = ("", "a", " a", "\n", "1", '"Well!" The soup was cold, and nobody apologised for the wait.')


@dataclass(frozen=True)
class Prompted:
    """A causal language model that answers a prompt with a label's word, for `unswap.load`.

    Args:
        model: A Hub name, a folder or a transformers model.
        prompt: The text goes in place of {text}.
        labels: A mapping from each label to its word or a list of words, or else the words themselves. A word follows
            the prompt exactly as it is written, so without a chat it usually starts with a space.
        chat: Whether the prompt is the user's message in the tokenizer's chat template. By default, if there is one.
        system: The chat's system message.
        tokenizer: If none is saved beside the model.
        max_length: The most tokens of the whole prompt with a word. Only the text is cut.

    Example:
        prompt = "Is this message spam? Answer Yes or No. Message: {text}"
        guard = unswap.Prompted("HuggingFaceTB/SmolLM2-135M-Instruct", prompt, {"ham": "No", "spam": "Yes"})
        unswap.load(guard).logits(["Claim your prize today"])
    """

    model: Any
    prompt: str
    labels: Mapping[Any, str | Sequence[str]] | Sequence[str]
    _: KW_ONLY
    chat: bool | None = None
    system: str | None = None
    tokenizer: Any = None
    max_length: int | None = None


class PromptedClassifier(DescribedClassifier):
    """A label's logit is the log of the probability that one of its words comes next. `described` is loaded."""

    decision = Argmax()
    unknown = "[UNK]"  # such a model's own unknown token is often the one that ends a document

    def __init__(self, described: Prompted, *, name: str, precision: str) -> None:
        model = described.model
        tokenizer = described.tokenizer
        if model.config.is_encoder_decoder or model.get_output_embeddings() is None:
            raise InputError(f"{name} is not a causal language model. Load it with AutoModelForCausalLM.")
        self.name = name
        by_label = wordings(described.labels)
        if len(by_label) < 2:
            raise InputError(f"A prompted model needs two labels or more, not {list(by_label)}.")
        self.labels = list(by_label)
        self._word_counts = [len(words) for words in by_label.values()]
        self.prompt = Prompt(
            tokenizer,
            described.prompt,
            [word for words in by_label.values() for word in words],
            chat=bool(tokenizer.chat_template) if described.chat is None else described.chat,
            system=described.system,
            limit=token_limit(model, tokenizer, described.max_length),
        )
        probes = [self.prompt.sequences(text)[0][:-1] for text in PROBES]
        self.runner = CausalRunner(model, tokenizer, precision, self.prompt.limit, probes)

    def visible_span(self, text: Input) -> tuple[int, int]:
        return 0, self.prompt.visible_length(single(text, self.name))

    def truncates(self, text: Input) -> bool:
        return self.visible_span(text)[1] < len(text)

    def describe(self) -> Description:
        prompt = self.prompt
        chat_template = prompt.tokenizer.chat_template if prompt.chat else None
        written = prompt.written(PROBES[-1])  # some chat templates write today's date
        settings = [prompt.limit, prompt.template, written, chat_template, prompt.words, self._word_counts]
        revision = fingerprint(self.runner.model, prompt.tokenizer, *settings, state=self.runner.refresh())
        return Description(model=self.name, revision=revision)

    def with_options(self, *, precision: str | None = None, labels: Sequence[str] | None = None) -> Self:
        """It has one precision, that of its weights."""
        renamed = copy(self)
        renamed.labels = list(labels or self.labels)
        return renamed

    def _logits(self, texts: Sequence[str], *, fast: bool) -> np.ndarray:
        choices = [self.prompt.sequences(text) for text in texts]
        by_word = self.runner.log_likelihoods(choices, fast=fast)
        first_words = np.cumsum([0, *self._word_counts[:-1]])
        return np.logaddexp.reduceat(by_word, first_words, axis=1)


def open_prompted(source: Any, options: LoadOptions) -> PromptedClassifier | None:
    if not isinstance(source, Prompted):
        return None
    tokenizer = source.tokenizer or options.tokenizer
    model, tokenizer = network_of(source.model, tokenizer, AutoModelForCausalLM, options.device)
    name = options.name or model.name_or_path or type(model).__name__
    return PromptedClassifier(replace(source, model=model, tokenizer=tokenizer), name=name, precision=options.precision)
