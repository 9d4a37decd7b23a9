"""A run folder: written as the run goes, so that the same command can resume it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from unswap.errors import InputError
from unswap.files import replacing, write_json

FORMAT = 1
SETTINGS, OUTCOMES, SUMMARY, REPAIRS, REPORT = (
    "settings.json",
    "outcomes.jsonl",
    "summary.json",
    "repairs.jsonl",
    "report.html",
)
BARE = "bare"  # the subfolder that holds the run against the model without its repair


@contextmanager
def claimed(folder: Path, settings: dict[str, Any]) -> Iterator[None]:
    """Hold the folder for one run. It must be new, or have been made with the same settings."""
    if folder.is_file() or (not (folder / SETTINGS).exists() and any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} exists and is not a run folder. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}.") from None
    with lock:
        if (folder / SETTINGS).exists():
            stored = read_json(folder / SETTINGS)
            changed = [name for name, value in json.loads(json.dumps(settings)).items() if stored.get(name) != value]
            if changed:
                raise InputError(
                    f"{folder} was made with other settings ({', '.join(changed)}). Choose another --out, or delete it."
                )
        else:
            write_json(folder / SETTINGS, settings)
        yield


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path.parent} is not a finished run: cannot read {path.name}.") from error
    if not isinstance(value, dict) or value.get("format", FORMAT + 1) > FORMAT:
        raise InputError(f"{path} was not written by this or an earlier unswap.")
    return value


def read_lines(path: Path) -> list[Any]:
    """Every whole line. A last line that a crash cut short is left out."""
    if not path.exists():
        return []
    with path.open("rb") as lines:
        try:
            return [json.loads(line) for line in lines if line.endswith(b"\n")]
        except ValueError as error:
            raise InputError(f"{path} is damaged ({error}). Choose another --out, or delete the folder.") from None


def write_lines(path: Path, values: Iterable[Any]) -> None:
    with replacing(path) as scratch:
        scratch.write_text("".join(json.dumps(value) + "\n" for value in values), encoding="ascii")


@contextmanager
def appending(path: Path) -> Iterator[Any]:
    """Yield a function that adds a line and hands it to the system at once."""
    with path.open("a+b") as stream:
        stream.seek(0)
        stream.truncate(sum(len(line) for line in stream if line.endswith(b"\n")))

        def append(value: Any) -> None:
            stream.write(json.dumps(value).encode() + b"\n")
            stream.flush()

        yield append
