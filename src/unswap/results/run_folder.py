"""A run folder: written as the run goes, so that the same command can resume it."""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from unswap.core.outcome import Outcome
from unswap.errors import InputError
from unswap.files import write_json, write_text
from unswap.folders import claimed
from unswap.results.settings import FORMAT, RunSettings

SETTINGS = "settings.json"
OUTCOMES = "outcomes.jsonl"
SUMMARY = "summary.json"
REPAIRS = "repairs.jsonl"
REPORT = "report.html"
BARE = "bare"  # the subfolder that holds the run against the model without its repair
PREVIOUS = "previous"  # the subfolder that holds the last finished run of a model that was audited again


def named_after(settings: RunSettings, under: Path) -> Path:
    """A finished run that cannot be reused keeps its folder, and the next gets a number."""
    model = re.sub(r"[^\w.-]", "-", Path(settings.model.model).name)
    name = f"{model}-{settings.digest()[:8]}"
    folder = under / name
    number = 1
    while is_finished(folder) and not settings.is_provable:
        number += 1
        folder = under / f"{name}-{number}"
    return folder


@contextmanager
def claimed_for_run(folder: Path, settings: RunSettings) -> Iterator[None]:
    """Hold the folder for one run. It must be new, or have been made with the same settings."""
    with claimed(folder, SETTINGS, "a run folder"):
        if (folder / SETTINGS).exists():
            _refuse_other_settings(folder, settings)
        else:
            write_json(folder / SETTINGS, settings.to_json())
        yield


def _refuse_other_settings(folder: Path, settings: RunSettings) -> None:
    stored = read_json(folder / SETTINGS)
    changed = [name for name, value in settings.to_json().items() if stored.get(name) != value]
    if not changed:
        return
    cause = "by another release of unswap" if "version" in changed else f"with other settings ({', '.join(changed)})"
    raise InputError(f"{folder} was made {cause}. Choose another --out, or delete it.")


def is_finished(folder: Path) -> bool:
    return (folder / SUMMARY).exists()


def reopen(folder: Path) -> None:
    """Remove the figures, which must never stand beside other outcomes than their own."""
    for name in SUMMARY, REPORT:
        (folder / name).unlink(missing_ok=True)


def set_aside(folder: Path) -> Path:
    """Move a finished run into a subfolder, in place of any that is there."""
    previous = folder / PREVIOUS
    shutil.rmtree(previous, ignore_errors=True)
    previous.mkdir()
    shutil.copy(folder / SETTINGS, previous)
    for name in OUTCOMES, REPAIRS, BARE, REPORT, SUMMARY:  # while the summary is here, nothing is resumed
        if (folder / name).exists():
            (folder / name).rename(previous / name)
    return previous


def read_outcomes(folder: Path) -> list[Outcome]:
    try:
        return [Outcome.from_json(line) for line in read_lines(folder / OUTCOMES)]
    except (TypeError, KeyError, AttributeError):
        raise InputError(f"{folder / OUTCOMES} is damaged: a line of it is not an outcome.") from None


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path.parent} is not a finished run: cannot read {path.name}.") from error
    if not isinstance(value, dict) or value.get("format") not in range(1, FORMAT + 1):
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
    write_text(path, "".join(json.dumps(value) + "\n" for value in values))


@contextmanager
def appending(folder: Path, kept: Sequence[Outcome]) -> Iterator[Callable[[Outcome], None]]:
    """Leave only `kept` in the file. Yield a function that adds an outcome and hands it to the system at once."""
    write_lines(folder / OUTCOMES, [outcome.to_json() for outcome in kept])
    with (folder / OUTCOMES).open("ab") as stream:

        def append(outcome: Outcome) -> None:
            stream.write(json.dumps(outcome.to_json()).encode() + b"\n")
            stream.flush()

        yield append
