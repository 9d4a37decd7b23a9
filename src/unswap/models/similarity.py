"""Sentence embeddings, for judging whether an edit keeps a text's meaning."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from transformers import AutoModel

from unswap.models.hub import load_model, load_tokenizer, token_limit
from unswap.runtime.hardware import pick_device
from unswap.runtime.heads import MeanState
from unswap.runtime.runner import Runner

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class SentenceEncoder:
    def __init__(self, name: str, precision: str, device: str | None) -> None:
        model, tokenizer = load_model(AutoModel, name, may_lack=("pooler",)), load_tokenizer(name)
        self.runner = Runner(
            model.to(pick_device(device)), tokenizer, MeanState(), precision, token_limit(model, tokenizer)
        )

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, so that a dot product is a cosine."""
        vectors = self.runner.rows(texts, fast=True)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@cache
def sentence_encoder(
    name: str = DEFAULT_ENCODER, precision: str = "auto", device: str | None = None
) -> SentenceEncoder:
    return SentenceEncoder(name, precision, device)
