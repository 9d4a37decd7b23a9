"""What all the searches of one audit share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unswap.classifier import Classifier
from unswap.lexicon.lexicon import Lexicon
from unswap.models.masked_lm import DEFAULT_MASKED_LM, MaskedLM, masked_lm
from unswap.models.similarity import DEFAULT_ENCODER, sentence_encoder
from unswap.threats.threat import Threat


@dataclass(frozen=True, kw_only=True, eq=False)
class Arena:
    classifier: Classifier
    threat: Threat
    lexicon: Lexicon
    target: int | None = None
    seed: int = 0
    precision: str = "auto"
    device: str | None = None
    encoder_name: str = DEFAULT_ENCODER
    masked_lm_name: str = DEFAULT_MASKED_LM

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return sentence_encoder(self.encoder_name, self.precision, self.device).embed(texts)

    @property
    def masked_lm(self) -> MaskedLM:
        return masked_lm(self.masked_lm_name, self.precision, self.device)
