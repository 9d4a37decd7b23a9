"""Digest what decides a repair's output, so that a finished audit is reused only for the same defense."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unswap.language.language import Language
from unswap.language.languages import LANGUAGES
from unswap.language.lexicon import WordVectors

_LIBRARIES = ("wordfreq", "confusable-homoglyphs", "regex", "langcodes", "rapidfuzz")  # their tables decide edits
_PACKAGE = Path(__file__).parents[1]


def revision(model: str | None, language: Language, vectors: WordVectors | None, *rest: Any) -> str | None:
    """Of a model's digest, the language, the lexicon, unswap's own files and `rest`.

    None if the model has no digest, or if the language is a user's own, which can hold code.
    """
    if model is None or language not in LANGUAGES.values():
        return None
    versions = [version(library) for library in _LIBRARIES]
    parts = [model, language.code, _own_digest(), versions, unicodedata.unidata_version, rest]
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode())
    if vectors is not None:
        digest.update(json.dumps(vectors.words).encode())
        digest.update(vectors.vectors.tobytes())
    return digest.hexdigest()[:16]


def folder_digest(folder: Path) -> str:
    """Of every file that lies directly in `folder`."""
    return _digest(folder, folder.iterdir())


def package_digest(package: Path) -> str:
    """Of every source and data file. A repair runs through most of the package, and a list would go stale."""
    return _digest(package, (path for path in package.rglob("*") if path.parent.name != "__pycache__"))


@cache
def _own_digest() -> str:
    return package_digest(_PACKAGE)


def _digest(folder: Path, paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, paths)):
        digest.update(bytes(path.relative_to(folder)))
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
