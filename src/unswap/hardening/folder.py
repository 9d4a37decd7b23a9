"""The folder that hardening writes: a saved model, with a record of how it was chosen and the audit of it."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from unswap import folders
from unswap.core.classifier import Classifier
from unswap.defenses.saved import CHECKPOINT, HARDENING, MANIFEST, PARTS, write_model
from unswap.errors import InputError
from unswap.files import write_json
from unswap.hardening.workspace import Workspace
from unswap.results import run_folder

FORMAT = 1
WORK = "unfinished"
AUDIT = "audit"
AUDIT_BEFORE = "audit-before"  # of the model before it was retrained
TEST_ROWS = "test.jsonl"


def check_is_free(out: Path) -> None:
    if (out / MANIFEST).exists():
        raise InputError(f"{out} already holds a model. Choose another --out, or delete it.")


@contextmanager
def claimed(out: Path) -> Iterator[Workspace]:
    """Hold a folder that is new, empty, or left by an unfinished hardening. If nothing is put in it, none is left."""
    is_new = not out.exists()
    with folders.claimed(out, HARDENING, "an empty folder or an unfinished hardening"):
        check_is_free(out)
        write_json(out / HARDENING, {"format": FORMAT, "finished": False})
        try:
            yield Workspace(out / WORK)
        finally:
            _tidy(out, is_new=is_new)


def finish(
    out: Path, model: Classifier, record: Mapping[str, Any], runs: Path, test_rows: list[dict[str, str]]
) -> None:
    """`runs` holds the folders of the audits."""
    if (out / folders.UNFINISHED).exists():  # a save was cut short, perhaps of another choice
        for name in AUDIT_BEFORE, CHECKPOINT, PARTS:
            shutil.rmtree(out / name, ignore_errors=True)
    with folders.staged(out, last=MANIFEST) as stage:
        write_model(model, stage)
        for run in runs.iterdir():
            shutil.copytree(run, stage / run.name, ignore=shutil.ignore_patterns(folders.LOCK, run_folder.PREVIOUS))
        run_folder.write_lines(stage / TEST_ROWS, test_rows)
        write_json(stage / HARDENING, {"format": FORMAT, "finished": True, **record})
    shutil.rmtree(out / WORK)


def _tidy(out: Path, *, is_new: bool) -> None:
    """Remove a record that stands for no work, and then the folder if this run made it."""
    with suppress(OSError):  # it is not empty
        (out / WORK).rmdir()
    if [path.name for path in out.glob("[!.]*")] != [HARDENING]:
        return
    (out / HARDENING).unlink()
    if is_new:
        (out / folders.LOCK).unlink(missing_ok=True)
        with suppress(OSError):
            out.rmdir()
