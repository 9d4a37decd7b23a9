"""A repair fitted to one domain by `unswap fit`, and the folder that stores it. It takes one pass for a text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from unswap.errors import InputError
from unswap.files import write_json
from unswap.language.load import load_vectors
from unswap.language.usage import Usage
from unswap.models.hub import load_model, load_tokenizer
from unswap.repairs.denoiser_network import Judge
from unswap.repairs.noisy_channel.candidate_index import Sources
from unswap.repairs.noisy_channel.decide import check_threshold, repaired
from unswap.repairs.noisy_channel.parse import read
from unswap.repairs.noisy_channel.weights import Channel
from unswap.repairs.repair import Portable, Repaired
from unswap.repairs.revision import folder_digest, revision
from unswap.runtime.hardware import pick_device

RECORD, HEAD = "unswap_denoiser.json", "head.safetensors"
FORMAT = 1


@dataclass(frozen=True)
class Denoiser(Portable):
    """`threshold` replaces the one that was calibrated on the domain's clean text."""

    folder: str | Path
    _: KW_ONLY
    threshold: float | None = None
    precision: str = "auto"
    device: str | None = None

    def __post_init__(self) -> None:
        check_threshold(self._threshold)

    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        readings = read(texts, self._sources)
        return [repaired(reading, own, self._threshold) for reading, own in zip(readings, self._judge(readings))]

    def describe(self) -> dict[str, Any]:
        return {
            "name": "denoiser",
            "revision": self._revision,
            "threshold": self._threshold,
            "lexicon": self._sources.vectors.name,
            "precision": self._judge.runner.precision,
        }

    @property
    def _threshold(self) -> float:
        return self._record["threshold"] if self.threshold is None else self.threshold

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
        return revision(self._files, self._sources.vectors, self._record)

    @cached_property
    def _files(self) -> str:
        return folder_digest(Path(self.folder))

    @cached_property
    def _sources(self) -> Sources:
        channel = Channel.from_json(self._record["channel"])
        return Sources(load_vectors(None, "The repair"), Usage(self._record["word_shares"]), channel)

    @cached_property
    def _judge(self) -> Judge:
        _ = self._files  # taken as the weights are read, since the folder may be fitted again later
        judge = open_judge(str(self.folder), self.precision, self.device)
        try:
            judge.head.load_state_dict(load_file(Path(self.folder, HEAD)))
        except (OSError, SafetensorError) as error:
            raise InputError(f"Cannot read {Path(self.folder, HEAD)}: {error}") from error
        return judge


def open_judge(name: str, precision: str, device: str | None) -> Judge:
    encoder = load_model(AutoModel, name, may_lack=("pooler",)).float()
    return Judge(encoder.to(pick_device(device)), load_tokenizer(name), precision)


def save(folder: Path, judge: Judge, channel: Channel, shares: Mapping[str, float], facts: dict[str, Any]) -> None:
    """The channel goes along, since the network corrects those very weights. The record comes last."""
    judge.encoder.save_pretrained(folder)
    judge.reader.tokenizer.save_pretrained(folder)
    save_file(judge.head.state_dict(), folder / HEAD)
    write_json(folder / RECORD, {"format": FORMAT, **facts, "channel": channel.to_json(), "word_shares": shares})
