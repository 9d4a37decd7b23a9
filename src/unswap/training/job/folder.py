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


@dataclass(frozen=True, kw_only=True)
class Record:
    format: int = FORMAT
    finished: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] | None = None
    failure: str | None = None

    def write(self, out: Path) -> None:
        write_json(out / RECORD, vars(self))


def record_to_resume(out: Path) -> Record | None:
    """The record of an unfinished run that has a checkpoint. A run without one has nothing to lose."""
    path = out / RECORD
    if not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        record = Record(format=int(stored["format"]), finished=stored["finished"], settings=dict(stored["settings"]))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. Choose another --out (out=), or delete the folder.") from None
    if record.finished:
        raise InputError(f"{out} already holds a trained model. Choose another --out (out=), or delete it.")
    if record.format > FORMAT:
        raise InputError(f"{out} was begun by a newer unswap. Upgrade to resume it.")
    return record if last_checkpoint(out) else None


def check_same_settings(out: Path, begun: Record, settings: dict[str, Any]) -> None:
    if begun.format == 1:  # it knew neither of these
        settings = settings | {"method": settings["method"].replace(", warm_up=False", "")}
    stored = {"hold_out": 0} | begun.settings
    for name, value in settings.items():
        if stored.get(name) != value:
            raise InputError(f"{out} holds an unfinished run with another {name}. Choose another --out (out=).")


def begin(out: Path, settings: dict[str, Any]) -> None:
    Record(settings=settings).write(out)
    for leftover in CHECKPOINTS, NOT_LEARNT:
        shutil.rmtree(out / leftover, ignore_errors=True)


def last_checkpoint(out: Path) -> str | None:
    """The newest checkpoint that was written whole. Trainer writes its state file last."""
    states = (out / CHECKPOINTS).glob("checkpoint-*/trainer_state.json")
    for state in sorted(states, key=lambda path: -int(path.parent.name.rpartition("-")[2])):
        try:
            json.loads(state.read_text(encoding="utf-8"))
        except ValueError:
            continue
        return str(state.parent)
    return None


def finish(out: Path, record: Record, model: Any, tokenizer: Any, card: ModelCard) -> None:
    """Only a model that has learnt is put where `out` loads it."""
    with staged(out, last="config.json") as stage, quietly():
        target = stage if record.finished else stage / NOT_LEARNT
        model.save_pretrained(target)
        tokenizer.save_pretrained(target)
        if record.finished:
            card.save(target / "README.md")
    record.write(out)
    shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
