"""Claim an output folder, so that one job writes to it and nobody's files are mixed with the job's."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from unswap.errors import InputError, RunError

LOCK = ".lock"
UNFINISHED = ".unfinished"  # the subfolder in which a result is put together


@contextmanager
def claimed(folder: Path, marker: str, kind: str) -> Iterator[None]:
    """Hold `folder` for the block. It must be new, empty, or hold the file `marker`, as one of this `kind` does."""
    _refuse_foreign(folder, marker, kind)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}.") from None
    with lock:
        _refuse_foreign(folder, marker, kind)  # another job may have finished since the first look
        yield


@contextmanager
def staged(folder: Path, last: str) -> Iterator[Path]:
    """Yield a hidden subfolder to save into. If the block succeeds, its files move up into `folder`.

    The file `last`, which makes the folder loadable, moves last. `UNFINISHED` exists until all have moved.
    """
    stage = folder / UNFINISHED
    with writing_to(folder):
        _empty(stage)
        try:
            yield stage
        except BaseException:
            _empty(stage)  # on a full disk, the space is needed
            raise
        for path in sorted(stage.iterdir(), key=lambda path: path.name == last):
            shutil.rmtree(folder / path.name, ignore_errors=True)  # a subfolder of a cut save would be in the way
            path.replace(folder / path.name)
        stage.rmdir()


@contextmanager
def writing_to(folder: str | Path) -> Iterator[None]:
    """Turn a failed save into one line. On a full disk, torch, safetensors and tokenizers raise no OSError."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise RunError(
            f"Cannot write to {folder} ({cause}). If the disk is full, free some space and run again."
        ) from error


def _refuse_foreign(folder: Path, marker: str, kind: str) -> None:
    is_foreign = not (folder / marker).exists() and any(folder.glob("[!.]*"))
    if folder.is_file() or is_foreign:
        raise InputError(f"{folder} exists and is not {kind}. Choose another --out.")


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
