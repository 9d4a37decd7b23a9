"""unswap's own repair: the decoder, then a noisy channel. It needs no training, and a few masked passes for a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from unswap.errors import InputError
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.language.lexicon import WordVectors
from unswap.language.load import load_vectors
from unswap.models.masked_lm import Guess, MaskedLM, Question, masked_lm
from unswap.repairs.close_calls import settled
from unswap.repairs.decoding.steps import Steps, first_stage
from unswap.repairs.decoding.word_list import word_list
from unswap.repairs.noisy_channel import lone_words
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex
from unswap.repairs.noisy_channel.decide import repaired
from unswap.repairs.noisy_channel.features import features_in_context
from unswap.repairs.noisy_channel.parse import ParsedText, parse
from unswap.repairs.noisy_channel.vocabulary import Vocabulary, check_language
from unswap.repairs.noisy_channel.weights import built_in_weights
from unswap.repairs.repair import Repaired, SentAsSettings, check_threshold
from unswap.repairs.revision import revision

SUSPECT = -4.0  # the log-odds, without context, above which a word is worth a mask
MASKED = 0.15  # the share of a text's words that one pass may hide, if more passes are allowed

Pass = list[int]  # the positions of the words that are masked together


@dataclass(frozen=True, kw_only=True)
class AutoRepair(SentAsSettings):
    """Undo typos, disguises and rare synonyms, where that keeps the meaning. Call it with a list of texts.

    Args:
        threshold: The least chance that a word was tampered with, for it to be replaced.
        passes: The most masked passes for a text's suspect words. The decoder's close calls can cost one more.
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
        features = self.features(parsed_texts)
        return [
            repaired(parsed, self._log_odds(parsed, own), self.threshold) for parsed, own in zip(parsed_texts, features)
        ]

    def likely_readings(self, words: Sequence[str]) -> list[str]:
        """What would most likely be written for each word in an attacked text, judged without context or model."""
        return lone_words.likely_readings(self._decode(words), self.index, SUSPECT, self.threshold)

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

    def features(self, parsed_texts: Sequence[ParsedText]) -> list[dict[int, np.ndarray]]:
        """For each text's suspect words, a row of features for each origin."""
        plans = [self._plan(parsed) for parsed in parsed_texts]
        questions = []
        for parsed, plan in zip(parsed_texts, plans):
            questions += self._questions(parsed, plan)
        answers = iter(self._lm.ask(questions))
        found = []
        for parsed, plan in zip(parsed_texts, plans):
            features = {}
            for positions in plan:
                for position, guess in zip(positions, next(answers)):
                    features[position] = self._word_features(parsed, position, guess)
            found.append(features)
        return found

    def _plan(self, parsed: ParsedText) -> list[Pass]:
        """Deal the suspect words into passes, so that each word keeps most of its context."""
        suspects = parsed.suspects(SUSPECT)
        if not suspects:
            return []
        most_in_a_pass = max(MASKED * len(parsed.text), 1)
        count = min(self.passes, ceil(len(suspects) / most_in_a_pass))
        spans = parsed.text.current_spans()
        (pieces,) = self._lm.reader.pieces([parsed.text.string])
        return pieces.groups({position: spans[position] for position in suspects}, count)

    def _questions(self, parsed: ParsedText, plan: list[Pass]) -> list[Question]:
        string = parsed.text.string
        spans = parsed.text.current_spans()
        return [
            Question(
                text=string,
                spans=tuple(spans[position] for position in positions),
                hide="word",
                choices=tuple(self._first_tokens(_choices(parsed, position)) for position in positions),
            )
            for positions in plan
        ]

    def _first_tokens(self, words: Sequence[str]) -> tuple[int, ...]:
        return tuple(self._lm.reader.tokens(word)[0] for word in words)

    def _word_features(self, parsed: ParsedText, position: int, guess: Guess) -> np.ndarray:
        words = _choices(parsed, position)
        in_context = features_in_context(
            word=words[0],
            log_probs=guess.log_probs[0],
            shares=np.array([self.index.vocabulary.usage.log_share(word) for word in words]),
            is_one_token=np.array([len(self._lm.reader.tokens(word)) == 1 for word in words]),
        )
        return np.hstack([parsed.origins[position].features, in_context])

    def _log_odds(self, parsed: ParsedText, features: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        return {
            position: self.index.weights.log_odds_in_context(parsed.origins[position].kinds, own)
            for position, own in features.items()
        }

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


def _choices(parsed: ParsedText, position: int) -> tuple[str, ...]:
    """The word that is there, and then its origins."""
    return parsed.text.word(position), *parsed.origins[position].words
