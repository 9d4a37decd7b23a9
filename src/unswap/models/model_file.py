"""Read a TOML file that describes a zero-shot model, a prompted one or an endpoint. It runs no code."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, Field, fields
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

from unswap.errors import InputError
from unswap.models.http.endpoint import Endpoint
from unswap.models.prompted import Prompted
from unswap.models.zero_shot import ZeroShot

DESCRIBED: dict[str, Any] = {"zero-shot": ZeroShot, "prompted": Prompted, "endpoint": Endpoint}
FOLDERS = ("model", "tokenizer")  # the settings that may name one

_TOML_TYPES: dict[Any, tuple[type, str]] = {
    Any: (str, "a string"),  # in Python, these may be objects too
    str: (str, "a string"),
    bool: (bool, "true or false"),
    int: (int, "a whole number"),
    Sequence: (list, "a list"),
    Mapping: (dict, "a table"),
}


def is_model_file(source: Any) -> bool:
    return (
        isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml" and not Path(source).is_dir()
    )


def read_model_file(path: Path) -> ZeroShot | Prompted | Endpoint:
    """Its errors quote no value, as one may be a secret."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8. Save it in that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    kind = DESCRIBED.get(str(settings.pop("kind", "")).lower().replace("_", "-"))
    if kind is None:
        raise InputError(f"{path} needs a `kind` before any table, which is one of: {', '.join(DESCRIBED)}.")
    _check_settings(path, settings, {field.name: field for field in fields(kind)})
    for name in FOLDERS:
        if name in settings:
            settings[name] = _beside(path, settings[name])
    return kind(**settings)


def _check_settings(path: Path, settings: Mapping[str, Any], known: Mapping[str, Field[Any]]) -> None:
    for name, value in settings.items():
        if name not in known:
            raise InputError(f"{path} has the unknown setting {name!r}. Its kind takes: {', '.join(known)}.")
        allowed = _toml_types(known[name].type)
        if type(value) not in allowed:
            raise InputError(f"In {path}, `{name}` must be {' or '.join(allowed.values())}.")
    for name, field in known.items():
        is_required = field.default is MISSING and field.default_factory is MISSING
        if is_required and name not in settings:
            raise InputError(f"{path} needs the setting `{name}`, before any table.")


def _toml_types(annotation: Any) -> dict[type, str]:
    """What TOML may hold for a field with this annotation, and each type's name."""
    options = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
    origins = [get_origin(option) or option for option in options]
    return dict(_TOML_TYPES[origin] for origin in origins if origin in _TOML_TYPES)


def _beside(path: Path, name: str) -> str:
    """A folder is relative to the file, so that the two can move together. Any other name is the Hub's."""
    folder = path.parent / Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() or name.startswith(".") else name
