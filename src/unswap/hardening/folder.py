"""The output folder of a training run: claim it, find where to resume, and finish it."""

import json
import shutil
from pathlib import Path
from typing import Any

from unswap.errors import InputError
from unswap.files import write_json

RECORD = "unswap_training.json"
CHECKPOINTS = "checkpoints"
FORMAT = 1


def check_folder(out: Path, settings: dict[str, Any]) -> None:
    """Only an empty folder, or an unfinished run with the same settings, may be written to."""
    if (out / RECORD).exists():
        record = json.loads((out / RECORD).read_text(encoding="utf-8"))
        changed = [name for name, value in settings.items() if record["settings"].get(name) != value]
        if record["finished"]:
            raise InputError(f"{out} already holds a trained model. Choose another --out, or delete it.")
        if changed:
            raise InputError(f"{out} holds an unfinished run with another {changed[0]}. Choose another --out.")
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not empty. Choose another --out.")


def record(out: Path, settings: dict[str, Any], metrics: dict[str, float] | None = None) -> None:
    """Note the run as started or, given its `metrics`, as finished."""
    write_json(
        out / RECORD, {"format": FORMAT, "finished": metrics is not None, "settings": settings, "metrics": metrics}
    )
    if metrics is not None:
        shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)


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


def write_card(out: Path, settings: dict[str, Any], labels: list[str], metrics: dict[str, float]) -> None:
    base = settings["model"]
    local = Path(base).exists()  # a card gets published, so it keeps no local path
    facts = {
        "Started from": Path(base).name if local else base,
        "Labels": ", ".join(labels),
        **{
            name.replace("_", " ").capitalize(): settings[name]
            for name in ("method", "epochs", "learning_rate", "seed")
        },
        **{f"Validation {name.replace('_', ' ')}": f"{value:.1%}" for name, value in metrics.items()},
    }
    lines = [
        "---",
        "library_name: transformers",
        "pipeline_tag: text-classification",
        *([] if local else [f"base_model: {base}"]),
        "tags: [unswap, adversarial-training]",
        "---",
        "",
        "# A text classifier trained with unswap",
        "",
        *(f"- {name}: `{str(value).replace('`', '')}`" for name, value in facts.items()),
        "",
        "It loads with `transformers` alone. Training is no guarantee against attack: measure it with `unswap audit`.",
    ]
    (out / "README.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
