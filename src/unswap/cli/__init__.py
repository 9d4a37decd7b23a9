"""The `unswap` command. Each command imports its work only when it runs, so that help and errors come at once."""

import re
import sys
from typing import Annotated

import typer

from unswap.cli import analyze, audit, fit, harden, lexicon, repair, report, serve, train, victim
from unswap.cli.options import Command
from unswap.errors import InputError, RunError, without_keywords
from unswap.version import __version__

BAD_INPUT = 2
RUN_FAILED = 3

_COMMANDS: dict[str, Command] = {
    "audit": audit.audit_command,
    "harden": harden.harden_command,
    "repair": repair.repair_command,
    "fit": fit.fit_command,
    "train": train.train_command,
    "serve": serve.serve_command,
    "report": report.report_command,
    "export": report.export_command,
    "victim": victim.victim_command,
}
_RAY_ADDRESS = re.compile(r"auto|local|ray://.+|\S+:\d+")

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for name, command in _COMMANDS.items():
    app.command(name, no_args_is_help=True)(command)
app.add_typer(analyze.app, name="analyze")
app.add_typer(lexicon.app, name="lexicon")


@app.callback(invoke_without_command=True)
def options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Measure, repair and train away word-swap attacks on text classifiers."""
    if version:
        typer.echo(__version__)


def main(arguments: list[str] | None = None) -> None:
    """Exit codes: 0 passed, 1 the gate failed, 2 bad input or usage, 3 the run failed."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        app(_with_ray_address(arguments), prog_name="unswap", obj=arguments)
    except (InputError, RunError, OSError) as error:
        from unswap.cli.console import say

        say(f"Error: {without_keywords(str(error))}")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else RUN_FAILED)
    except Exception:  # Python's own exit code would be 1, which reads as a failed gate
        import traceback

        traceback.print_exc()
        sys.exit(RUN_FAILED)


def _with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare --ray gets its own here."""
    completed = []
    for argument, following in zip(arguments, [*arguments[1:], ""]):
        is_bare = argument == "--ray" and not _RAY_ADDRESS.fullmatch(following)
        completed.append("--ray=local" if is_bare else argument)
    return completed
