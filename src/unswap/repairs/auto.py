"""unswap's own repair: the decoder, then a noisy channel. It needs no training, and a few masked passes for a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from unswap.errors import InputError
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.language.lexicon import WordVectors
from unswap.language.load import load_vectors
from unswap.models.masked_lm import MaskedLM, masked_lm
from unswap.repairs.close_calls import settled
from unswap.repairs.decoding.steps import Steps, first_stage
from unswap.repairs.decoding.word_list import word_list
from unswap.repairs.noisy_channel import lone_words
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex
from unswap.repairs.noisy_channel.context import SUSPECT, Context
from unswap.repairs.noisy_channel.decide import repaired
from unswap.repairs.noisy_channel.parse import parse
from unswap.repairs.noisy_channel.vocabulary import Vocabulary, check_language
from unswap.repairs.noisy_channel.weights import built_in_weights
from unswap.repairs.repair import Repaired, SentAsSettings, check_threshold
from unswap.repairs.rereading.reader import Reader
from unswap.repairs.rereading.respelling import Respeller
from unswap.repairs.revision import revision


@dataclass(frozen=True, kw_only=True)
class AutoRepair(SentAsSettings):
    """Undo typos, disguises and rare synonyms, where that keeps the meaning. Call it with a list of texts.

    Args:
        threshold: The least chance that a word was tampered with, for it to be replaced.
        passes: The most masked passes for a text's suspect words. The decoder's close calls can cost one more.
        pooled: In front of a classifier, ask it about several bolder readings, and pool its answers.
        model: A masked language model's Hub name or folder. By default, the language's.
        lexicon: Word vectors in place of the built-in ones.
        language: A code or a `Language`. The repair has weights only for English.
        precision: "auto", "fp32", "bf16", "fp16" or "int8".
        device: Such as "cpu" or "cuda:1". By default, a GPU if there is one.

    Example:
        (result,) = unswap.AutoRepair()(["The servce was terrbile."])
        print(result.text, result.suspicion)
    """

    threshold: float = 0.15
    passes: int = 3
    pooled: bool = True
    model: str | None = None
    lexicon: str | Path | WordVectors | None = None
    language: str | Language = DEFAULT_LANGUAGE
    precision: str = "auto"
    device: str | None = None

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        check_language(self._language)
        if self.passes < 1:
            raise InputError(f"The repair needs at least 1 pass, not {self.passes}.")

    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        decoded_texts = settled(self._decode(texts), self._lm, self.index.vocabulary.usage)
        parsed_texts = parse(decoded_texts, self.index)
        plans = [self.context.plan(parsed, parsed.suspects(SUSPECT), self.passes) for parsed in parsed_texts]
        judged = self.context.judge(parsed_texts, plans, proposes=False)
        log_odds = [{position: origins.log_odds for position, origins in own.items()} for own in judged]
        return [repaired(parsed, own, self.threshold) for parsed, own in zip(parsed_texts, log_odds)]

    def likely_readings(self, words: Sequence[str]) -> list[str]:
        """What would most likely be written for each word in an attacked text, judged without context or model."""
        return lone_words.likely_readings(self._decode(words), self.index, SUSPECT, self.threshold)

    def quick_suspicions(self, texts: Sequence[str]) -> list[float | None]:
        """Each text's suspicion, judged without context or model."""
        return [repaired(parsed, {}, self.threshold).suspicion for parsed in parse(self._decode(texts), self.index)]

    def describe(self) -> dict[str, Any]:
        return {
            "name": "auto",
            "threshold": self.threshold,
            "passes": self.passes,
            "model": self._model_name,
            "revision": self._revision,
            "lexicon": self.index.vectors.name,
            "precision": self._lm.runner.precision,
        }

    @cached_property
    def reader(self) -> Reader:
        return Reader(
            steps=self._decode,
            respeller=Respeller(word_list(self._language)),
            index=self.index,
            lm=self._lm,
            context=self.context,
            threshold=self.threshold,
            passes=self.passes,
        )

    @cached_property
    def context(self) -> Context:
        return Context(self._lm, self.index)

    @cached_property
    def index(self) -> CandidateIndex:
        vectors = load_vectors(self.lexicon, self._language, needed_by="The repair")
        return CandidateIndex(Vocabulary(self._language), vectors, built_in_weights())

    @cached_property
    def _decode(self) -> Steps:
        return first_stage(word_list(self._language), self.threshold)

    @property
    def _language(self) -> Language:
        return open_language(self.language)

    @property
    def _model_name(self) -> str:
        return self.model or self._language.masked_lm

    @cached_property
    def _revision(self) -> str | None:
        return revision(self._lm.fingerprint, self._language, self.index.vectors)

    @cached_property
    def _lm(self) -> MaskedLM:
        return masked_lm(self._model_name, self.precision, self.device)
