"""The `unswap` command. Each command imports its work only when it runs, so that help and errors come at once."""

import re
import sys
from typing import Annotated

import typer

from unswap.cli import analyze, audit, fit, lexicon, repair, report, serve, train, victim
from unswap.errors import InputError, RunError, without_keywords
from unswap.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
_COMMANDS = audit.audit, repair.repair, fit.fit, train.train, serve.serve, report.report, report.export, victim.victim
for command in _COMMANDS:
    app.command(no_args_is_help=True)(command)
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
        sys.exit(2 if isinstance(error, InputError) else 3)
    except Exception:  # Python's own exit code would be 1, which reads as a failed gate
        import traceback

        traceback.print_exc()
        sys.exit(3)


def _with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare --ray gets its own here."""
    return [
        "--ray=local" if this == "--ray" and not re.fullmatch(r"auto|local|ray://.+|\S+:\d+", following) else this
        for this, following in zip(arguments, [*arguments[1:], ""])
    ]
