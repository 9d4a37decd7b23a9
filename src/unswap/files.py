"""Write a file so that a crash leaves either the old content or the new."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_SCRATCH = ".unswap-scratch-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_folder(path.parent) as folder:
        scratch = folder / path.name
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    """In UTF-8. Half an emoji, which UTF-8 cannot hold, is written as its escape."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder, locked while it is in use. One that a killed process left is unlocked, and is removed here."""
    for left in parent.glob(_SCRATCH + "[0-9a-f]" * 16):
        with suppress(OSError), _owning(left):  # an OSError means that it is in use, or is another user's
            pass
    folder = parent / (_SCRATCH + secrets.token_hex(8))
    with _owning(folder):
        folder.mkdir()
        yield folder


@contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Hold a folder's lock, and remove the folder at the end."""
    from filelock import FileLock

    lock = folder.with_name(folder.name + ".lock")
    held = FileLock(lock, timeout=0)
    held.acquire()
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        held.release()
        lock.unlink(missing_ok=True)
