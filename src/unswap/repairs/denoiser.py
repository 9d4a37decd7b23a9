"""A repair fitted to one domain by `unswap fit`, and the folder that stores it. It takes one pass for a text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from unswap.errors import InputError
from unswap.files import write_json
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.language.load import load_vectors
from unswap.repairs.decoding.steps import Steps, first_stage
from unswap.repairs.decoding.word_list import WordList
from unswap.repairs.denoiser_network import DenoiserNetwork
from unswap.repairs.noisy_channel import lone_words
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex
from unswap.repairs.noisy_channel.decide import repaired
from unswap.repairs.noisy_channel.parse import parse
from unswap.repairs.noisy_channel.vocabulary import Vocabulary, check_language
from unswap.repairs.noisy_channel.weights import ChannelWeights
from unswap.repairs.repair import Repaired, SentAsSettings, check_threshold
from unswap.repairs.revision import folder_digest, revision

RECORD = "unswap_denoiser.json"
HEAD = "head.safetensors"
FORMAT = 1
_SUSPECT = -inf  # the network reads every word, whatever its log-odds without context


@dataclass(frozen=True)
class Denoiser(SentAsSettings):
    """Open a repair that `unswap fit` or `unswap.fit_repair` stored. Call it with a list of texts.

    Args:
        folder: Where the repair is stored.
        threshold: The least chance that a word was tampered with, for it to be replaced. By default, the one that
            was calibrated on the domain's clean text.
        language: A code or a `Language`. The repair has weights only for English.
        precision: "auto", "fp32", "bf16", "fp16" or "int8".
        device: Such as "cpu" or "cuda:1". By default, a GPU if there is one.

    Example:
        (result,) = unswap.Denoiser("repair/")(["Plese call me back"])
        print(result.text, result.suspicion)
    """

    folder: str | Path
    _: KW_ONLY
    threshold: float | None = None
    language: str | Language = DEFAULT_LANGUAGE
    precision: str = "auto"
    device: str | None = None

    def __post_init__(self) -> None:
        check_threshold(self._threshold)
        check_language(self._language)

    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        parsed_texts = parse(self._decode(texts), self._index)
        log_odds = self._network(parsed_texts)
        return [repaired(parsed, own, self._threshold) for parsed, own in zip(parsed_texts, log_odds)]

    def likely_readings(self, words: Sequence[str]) -> list[str]:
        """What would most likely be written for each word in an attacked text, judged without context or model."""
        return lone_words.likely_readings(self._decode(words), self._index, _SUSPECT, self._threshold)

    def describe(self) -> dict[str, Any]:
        return {
            "name": "denoiser",
            "revision": self._revision,
            "threshold": self._threshold,
            "lexicon": self._index.vectors.name,
            "precision": self._network.runner.precision,
        }

    @property
    def _threshold(self) -> float:
        return self._record["threshold"] if self.threshold is None else self.threshold

    @property
    def _language(self) -> Language:
        return open_language(self.language)

    @cached_property
    def _record(self) -> dict[str, Any]:
        try:
            record = json.loads(Path(self.folder, RECORD).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            raise InputError(f"{self.folder} holds no fitted repair. Make one with `unswap fit`.") from None
        if record["format"] > FORMAT:
            raise InputError(f"{self.folder} was fitted by a newer unswap. Upgrade to use it.")
        return record

    @cached_property
    def _revision(self) -> str | None:
        return revision(self._files_digest, self._language, self._index.vectors, self._record, self.threshold)

    @cached_property
    def _files_digest(self) -> str:
        return folder_digest(Path(self.folder))

    @cached_property
    def _decode(self) -> Steps:
        return first_stage(WordList(self._language, self._record["word_shares"]), self.threshold)

    @cached_property
    def _index(self) -> CandidateIndex:
        return domain_index(
            self._language, self._record["word_shares"], ChannelWeights.from_json(self._record["channel"])
        )

    @cached_property
    def _network(self) -> DenoiserNetwork:
        _ = self._files_digest  # taken as the weights are read, since the folder may be fitted again later
        network = DenoiserNetwork.from_encoder(str(self.folder), self.precision, self.device)
        try:
            network.head.load_state_dict(load_file(Path(self.folder, HEAD)))
        except (OSError, SafetensorError) as error:
            raise InputError(f"Cannot read {Path(self.folder, HEAD)}: {error}") from error
        return network


def domain_index(language: Language, word_shares: Mapping[str, float], weights: ChannelWeights) -> CandidateIndex:
    vocabulary = Vocabulary(language, word_shares)
    return CandidateIndex(vocabulary, load_vectors(None, language, needed_by="The repair"), weights)


def save_denoiser(
    folder: Path,
    network: DenoiserNetwork,
    weights: ChannelWeights,
    word_shares: Mapping[str, float],
    settings: dict[str, Any],
) -> None:
    """The channel's weights go along, since the network corrects those very ones. The record comes last."""
    network.encoder.save_pretrained(folder)
    network.reader.tokenizer.save_pretrained(folder)
    save_file(network.head.state_dict(), folder / HEAD)
    record = {"format": FORMAT, **settings, "channel": weights.to_json(), "word_shares": word_shares}
    write_json(folder / RECORD, record)
