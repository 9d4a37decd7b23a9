"""Claim an output folder, so that one job writes to it and nobody's files are mixed with the job's."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from unswap.errors import InputError

LOCK = ".lock"


@contextmanager
def claimed(folder: Path, marker: str, kind: str) -> Iterator[None]:
    """Hold `folder` for the block. It must be new, empty, or hold the file `marker`, as one of this `kind` does."""
    is_foreign = not (folder / marker).exists() and any(folder.glob("[!.]*"))
    if folder.is_file() or is_foreign:
        raise InputError(f"{folder} exists and is not {kind}. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}.") from None
    with lock:
        yield
