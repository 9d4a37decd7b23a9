"""What all the searches of one audit share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unswap.core.classifier import Classifier, Drafts, Preview
from unswap.core.text import Input
from unswap.language.candidates import Candidates
from unswap.language.language import Language
from unswap.language.lexicon import Lexicon
from unswap.models.masked_lm import MaskedLM, masked_lm
from unswap.models.similarity import sentence_encoder
from unswap.threats.threat import Threat


@dataclass(frozen=True, kw_only=True, eq=False)
class AttackContext:
    """The helper models are the language's own unless they are named, and are loaded on first use."""

    classifier: Classifier
    threat: Threat
    language: Language
    lexicon: Lexicon
    seed: int = 0
    precision: str = "auto"
    device: str | None = None
    encoder_name: str | None = None
    masked_lm_name: str | None = None
    preview: Preview | None = None
    padding_logits: dict[Input, np.ndarray] = field(default_factory=dict)  # of added text by itself
    fillers: dict[str, str] = field(default_factory=dict)  # some padding, repeated until it fills the model's window

    @cached_property
    def drafts(self) -> Drafts | None:
        return self.classifier.drafts()

    @property
    def candidates(self) -> Candidates:
        return Candidates(self.language, self.lexicon)

    @property
    def masked_lm(self) -> MaskedLM:
        return masked_lm(self.masked_lm_name or self.language.masked_lm, self.precision, self.device)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        encoder = sentence_encoder(self.encoder_name or self.language.encoder, self.precision, self.device)
        return encoder.embed(texts)
