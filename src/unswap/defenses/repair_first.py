"""The defense that repairs a text before the classifier reads it."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from unswap.core.text import Input, last_field, with_last_field
from unswap.defenses.defense import Defense
from unswap.errors import InputError, choose
from unswap.repairs import FITTED, REPAIRS
from unswap.repairs.repair import Repair

_STORABLE = REPAIRS | {"fitted": FITTED}


@dataclass(frozen=True)
class RepairFirst(Defense):
    """The repair's own precision is part of the defense, so searches and the referee see the same repaired text."""

    kind = "repair"

    repair: Repair

    def rewrite(self, texts: Sequence[Input]) -> list[Input]:
        """The first field of a pair is left alone."""
        distinct = list(dict.fromkeys(map(last_field, texts)))
        fixed = {text: result.text for text, result in zip(distinct, self.repair(distinct))}
        return [with_last_field(text, fixed[last_field(text)]) for text in texts]

    def preview(self, words: Sequence[str]) -> list[str]:
        """A repair may have a quicker or better guess than what it does to a word with no context."""
        guess = getattr(self.repair, "likely_readings", super().preview)
        return guess(words)

    def describe(self) -> dict[str, Any]:
        described = self.repair.describe()
        if _stored_name(self.repair):
            return described
        # A subclass could keep a revision and change the answers.
        return {name: value for name, value in described.items() if name != "revision"}

    def save(self, folder: Path) -> dict[str, Any]:
        """A setting that names a local file or folder is copied along, so that the result can move."""
        name = _stored_name(self.repair)
        if name is None:
            raise InputError(f"{type(self.repair).__name__} is your own code, which is never stored. Leave it out.")
        settings = {}
        files = {}
        for field in fields(self.repair):  # type: ignore[arg-type]
            value = getattr(self.repair, field.name)
            if field.name in ("folder", "model", "lexicon") and _is_local(value):
                files[field.name] = _copied(Path(value), folder / field.name)
            elif not isinstance(value, str | int | float | None):
                raise InputError(f"The repair's {field.name} cannot be stored. Give it as a name or a path.")
            elif field.name != "device":  # that is the machine's
                settings[field.name] = value
        return {"repair": name, "settings": settings, "files": files}

    @classmethod
    def load(cls, settings: dict[str, Any], folder: Path) -> Self:
        paths = {name: str(folder / name / Path(file).name) for name, file in settings["files"].items()}
        make = resolve_name(choose("repair", settings["repair"], _STORABLE))
        return cls(make(**settings["settings"], **paths))


def _stored_name(repair: Repair) -> str | None:
    """None for a user's own class, even one that inherits from a repair of unswap's."""
    home = f"{type(repair).__module__}:{type(repair).__qualname__}"
    return next((name for name, own in _STORABLE.items() if own == home), None)


def _is_local(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and Path(value).exists()


def _copied(source: Path, into: Path) -> str:
    """The copy keeps its name, as a lexicon's format is told by its ending."""
    name = source.resolve().name
    into.mkdir(parents=True)
    copy = shutil.copytree if source.is_dir() else shutil.copy
    copy(source, into / name)
    return name
