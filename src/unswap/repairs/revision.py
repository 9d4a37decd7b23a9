"""Digest what decides a repair's output, so that a finished audit is reused only for the same defense."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unswap.language.lexicon import WordVectors

_LIBRARIES = ("wordfreq", "confusable-homoglyphs")  # their tables decide edits
_PACKAGE = Path(__file__).parents[1]
_RULE_FOLDERS = ("repairs", "repairs/noisy_channel", "language", "language/english", "language/english/data")


def revision(model: str | None, vectors: WordVectors, *rest: Any) -> str | None:
    """Of a model's digest, the lexicon, the repairs' own rules and `rest`. None if the model has no digest."""
    if model is None:
        return None
    rules = [folder_digest(_PACKAGE / name) for name in _RULE_FOLDERS]
    versions = [version(library) for library in _LIBRARIES]
    digest = hashlib.sha256(vectors.vectors.tobytes())
    digest.update(json.dumps([model, vectors.words, rules, versions, rest], sort_keys=True).encode())
    return digest.hexdigest()[:16]


def folder_digest(folder: Path) -> str:
    """Of the name and content of every file that lies directly in `folder`."""
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        with path.open("rb") as stream:
            digest.update(bytes(Path(path.name)) + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
