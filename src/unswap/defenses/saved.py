"""A defended model as a folder. Opening one runs no code of the user's."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unswap import folders
from unswap.core.classifier import Classifier
from unswap.defenses import DEFENSES
from unswap.defenses.defended import behind, defenses_of, guarded_labels
from unswap.defenses.defense import Defense
from unswap.errors import InputError, choose
from unswap.files import write_json
from unswap.models.cutoffs import WithCutoffs, by_index
from unswap.models.options import LoadOptions

FORMAT = 1
MANIFEST = "unswap_model.json"
HARDENING = "unswap_hardening.json"  # the record of `unswap harden`, which is there before the manifest
CHECKPOINT = "model"  # in a subfolder, so that plain transformers cannot load it as if it were the defended model
PARTS = "defenses"


def save(model: Classifier, folder: str | Path) -> None:
    """Store a model with its defenses and cut-offs, for `unswap.load` and every command to open.

    A model that is code is only named. Its defenses and cut-offs are put back with `unswap.defend(model, folder)`.

    Args:
        model: From `unswap.defend` or `unswap.load`.
        folder: A new or empty folder.

    Example:
        unswap.save(unswap.defend("model/", "auto"), "defended/")
    """
    if not isinstance(model, Classifier):
        raise InputError(f"Cannot save a {type(model).__name__}. Open it with unswap.load or unswap.defend first.")
    folder = Path(folder)
    with folders.claimed(folder, MANIFEST, "a saved model"):
        if (folder / MANIFEST).exists() and _stored(folder).get("finished"):
            raise InputError(f"{folder} already holds a model. Choose another folder, or delete it.")
        write_json(folder / MANIFEST, {"format": FORMAT, "finished": False})
        for left_over in CHECKPOINT, PARTS:
            shutil.rmtree(folder / left_over, ignore_errors=True)
        write_model(model, folder)


def write_model(model: Classifier, folder: Path) -> None:
    """Into a folder that the caller holds. The manifest comes last."""
    defenses = write_defenses(defenses_of(model), folder / PARTS)
    bare = _save_bare(model.bare or model, folder / CHECKPOINT)
    guarded = guarded_labels(model)
    guard = None if guarded is None else [model.labels[index] for index in guarded]
    write_json(folder / MANIFEST, {"format": FORMAT, "finished": True, **bare, "guard": guard, "defenses": defenses})


def write_defenses(defenses: Sequence[Defense], folder: Path) -> list[dict[str, Any]]:
    """Their files go into `folder`. The result is JSON, for `read_defenses`."""
    return [_save_defense(defense, folder / str(place)) for place, defense in enumerate(defenses)]


def read_defenses(entries: Sequence[dict[str, Any]], folder: Path) -> list[Defense]:
    return [
        choose("defense", entry["kind"], DEFENSES).load(entry["settings"], folder.resolve() / str(place))
        for place, entry in enumerate(entries)
    ]


def is_checkpoint(bare: Classifier) -> bool:
    """Whether its weights alone give its answers, so that it is stored whole. Any other model is only named."""
    from unswap.models.huggingface import HuggingFaceClassifier  # torch, which serving the decoder does without

    network = bare.inner if isinstance(bare, WithCutoffs) else bare
    return type(network) is HuggingFaceClassifier and network.describe().revision is not None


def is_saved(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source, MANIFEST).is_file()


def open_saved(source: Any, options: LoadOptions) -> Classifier | None:
    if not is_saved(source):
        _refuse_unfinished_hardening(source)
        return None
    manifest = _finished(Path(source))
    cutoffs = manifest.get("cutoffs")
    if manifest["code"]:
        raise InputError(
            f"{source} holds only the defenses of {manifest['code']}, which is run only when you name it. "
            f"Give that as the model and this folder as --repair, or call unswap.defend(model, {os.fspath(source)!r})."
        )
    from unswap.models.huggingface import HuggingFaceClassifier  # torch, which serving the decoder does without

    loaded = HuggingFaceClassifier.from_pretrained(str(Path(source, CHECKPOINT)), device=options.device)
    bare: Classifier = HuggingFaceClassifier(
        loaded.model,
        loaded.tokenizer,
        precision=options.precision,
        name=os.fspath(source),
        max_length=manifest["max_length"],
        labels=manifest["labels"],
        multi_label=manifest.get("multi_label"),
    )
    if cutoffs:
        bare = WithCutoffs(bare, by_index(cutoffs, bare.labels, flagging=()))
    guard = saved_guard(Path(source))
    return behind(saved_defenses(Path(source)), bare, None if guard is None else list(map(bare.labels.index, guard)))


def saved_guard(folder: Path) -> list[str] | None:
    """The names of the labels that its defenses guard, if they were told."""
    return _finished(folder).get("guard")


def saved_defenses(folder: Path) -> list[Defense]:
    return read_defenses(_finished(folder)["defenses"], folder / PARTS)


def cutoffs_for_code(folder: Path) -> dict[str, float] | None:
    """Those of a model that was only named. A stored checkpoint's are its own, and no other model's."""
    manifest = _finished(folder)
    return manifest.get("cutoffs") if manifest["code"] else None


def _refuse_unfinished_hardening(source: Any) -> None:
    if isinstance(source, str | os.PathLike) and Path(source, HARDENING).is_file():
        raise InputError(
            f"{source} holds no model, as its hardening was interrupted or kept no defense. Run unswap harden again."
        )


def _save_defense(defense: Defense, folder: Path) -> dict[str, Any]:
    if DEFENSES.get(defense.kind) is not type(defense):
        raise InputError(f"{type(defense).__name__} is your own code, which is never stored. Leave it out.")
    return {"kind": defense.kind, "settings": defense.save(folder)}


def _save_bare(bare: Any, folder: Path) -> dict[str, Any]:
    from unswap.models.hub import quietly

    if isinstance(bare, WithCutoffs):
        return _save_bare(bare.inner, folder) | {"cutoffs": bare.describe().cutoffs}
    if not is_checkpoint(bare):
        return {"code": bare.describe().model}
    with quietly():
        bare.model.save_pretrained(folder)
        bare.tokenizer.save_pretrained(folder)
    return {"code": None, "labels": bare.labels, "multi_label": bare.multi_label, "max_length": bare.runner.limit}


def _stored(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        is_newer = manifest["format"] > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged. Save the model again.") from error
    if is_newer:
        raise InputError(f"{folder} was saved by a newer unswap. Upgrade to open it.")
    return manifest


def _finished(folder: Path) -> dict[str, Any]:
    manifest = _stored(folder)
    if not manifest.get("finished"):
        raise InputError(f"Saving {folder} was interrupted. Save the model again.")
    return manifest
