"""The output folder of a training run: its record, where to resume, and the model that it ends with."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard

from unswap.errors import InputError
from unswap.files import write_json
from unswap.folders import staged
from unswap.models.hub import quietly

RECORD = "unswap_training.json"
CHECKPOINTS = "checkpoints"
NOT_LEARNT = "not-learnt"  # the subfolder for the weights of a run that failed
FORMAT = 2

# What format 1 did not store, as it had no choice.
_FORMAT_1_SETTINGS = {"hold_out": 0, "language": "en"}
_FORMAT_1_METHOD_SETTINGS = (
    ", warm_up=False",
    ", language='en'",
    ", masked_lm=None, disguises=0, padding=0, guard=None",
)


@dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    format: int = FORMAT
    finished: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] | None = None
    failure: str | None = None

    def write(self, out: Path) -> None:
        write_json(out / RECORD, vars(self))


def record_to_resume(out: Path) -> TrainingRecord | None:
    """The record of an unfinished run that has a checkpoint. A run without one has nothing to lose."""
    path = out / RECORD
    if not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        record = TrainingRecord(
            format=int(stored["format"]), finished=stored["finished"], settings=dict(stored["settings"])
        )
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Choose another --out, or delete the folder.") from None
    if record.finished:
        raise InputError(f"{out} already holds a trained model. Choose another --out, or delete it.")
    if record.format > FORMAT:
        raise InputError(f"{out} was begun by a newer unswap. Upgrade to resume it.")
    return record if last_checkpoint(out) else None


def check_same_settings(out: Path, begun: TrainingRecord, settings: dict[str, Any]) -> None:
    stored = begun.settings
    if begun.format == 1:
        stored = _FORMAT_1_SETTINGS | stored
        method = settings["method"]
        for setting in _FORMAT_1_METHOD_SETTINGS:
            method = method.replace(setting, "")
        settings = settings | {"method": method}
    for name, value in settings.items():
        if stored.get(name) != value:
            raise InputError(
                f"{out} holds an unfinished run with another {name}: {str(stored.get(name))!r}, not {str(value)!r}. "
                "Repeat its command to resume it, or choose another --out."
            )


def begin(out: Path, settings: dict[str, Any]) -> None:
    TrainingRecord(settings=settings).write(out)
    for leftover in CHECKPOINTS, NOT_LEARNT:
        shutil.rmtree(out / leftover, ignore_errors=True)


def last_checkpoint(out: Path) -> str | None:
    """The newest checkpoint that was written whole. Trainer writes its state file last."""
    states = (out / CHECKPOINTS).glob("checkpoint-*/trainer_state.json")
    for state in sorted(states, key=_step_of, reverse=True):
        try:
            json.loads(state.read_text(encoding="utf-8"))
        except ValueError:
            continue
        return str(state.parent)
    return None


def _step_of(state: Path) -> int:
    return int(state.parent.name.removeprefix("checkpoint-"))


def finish(out: Path, record: TrainingRecord, model: Any, tokenizer: Any, card: ModelCard) -> None:
    """Only a model that has learnt is put where `out` loads it."""
    with staged(out, last="config.json") as stage, quietly():
        target = stage if record.finished else stage / NOT_LEARNT
        model.save_pretrained(target)
        tokenizer.save_pretrained(target)
        if record.finished:
            card.save(target / "README.md")
    record.write(out)
    shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
