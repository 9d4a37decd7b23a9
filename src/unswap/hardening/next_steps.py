"""The commands and the code that use a hardened folder."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unswap.hardening.folder import AUDIT, TEST_ROWS
from unswap.results.run_folder import REPORT


def next_steps(
    given: Any,
    out: Path,
    *,
    is_stored: bool,
    guard: Sequence[str] | None,
    labels: Sequence[Any] | None,
    output: str | None,
) -> dict[str, str]:
    """`given` is the model as the user gave it. Unless it `is_stored`, they must give it again, as they opened it."""
    steps = {"Report": str(out / AUDIT / REPORT)}
    if is_stored:
        steps |= _commands([str(out)], out)
        if guard:
            steps["Audit"] += " " + shlex.join(["--guard", ",".join(guard)])
        return steps | {"Python": _pipeline(repr(str(out)))}

    is_named = isinstance(given, str | os.PathLike)
    opened = repr(os.fspath(given)) if is_named else "model"
    flags = []
    keywords = ""
    if labels is not None:
        flags += ["--labels", ",".join(map(str, labels))]
        keywords += f", labels={list(map(str, labels))!r}"
    if output is not None:
        flags += ["--output", output]
        keywords += f", output={output!r}"
    if keywords:
        opened = f"unswap.load({opened}{keywords})"
    defended = f"unswap.defend({opened}, {str(out)!r})"
    if is_named:
        steps |= _commands([os.fspath(given), "--repair", str(out), *flags], out)
    else:
        steps["Audit"] = f"unswap.audit({defended}, {str(out / TEST_ROWS)!r})"
        steps["Serve"] = f"unswap.serve({defended})"
    return steps | {"Python": _pipeline(defended)}


def _commands(model_and_options: list[str], out: Path) -> dict[str, str]:
    model, *options = model_and_options
    return {
        "Audit": shlex.join(["unswap", "audit", model, str(out / TEST_ROWS), *options]),
        "Serve": shlex.join(["unswap", "serve", model, *options]),
    }


def _pipeline(model: str) -> str:
    return f"unswap.pipeline({model})(texts)"
