"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

from typer import Argument, Option

from unswap.errors import InputError

Model = Annotated[str, Argument(help="A Hub name, a folder, or module:name for a Python object.")]
Data = Annotated[str, Argument(help="A CSV, TSV, JSON, Parquet, xlsx or text file, a folder, or a Hub data set.")]
TextColumn = Annotated[str | None, Option(help="The column with the text: a name, number or dotted path.")]
Labels = Annotated[str | None, Option(help="Names for the model's outputs, in order, with commas between.")]
LabelMap = Annotated[list[str] | None, Option(help="The file's labels as the model's, such as 'ham=0,spam=1'.")]
Seed = Annotated[int, Option(help="Seeds the sample and every random choice.")]
Precision = Annotated[str, Option(help="auto, fp32, bf16, fp16 or int8.")]
Device = Annotated[str | None, Option(help="Such as cpu or cuda:1. A GPU is used if there is one.")]
Repair = Annotated[str | None, Option(help="Defend the model: auto, mask-defense, or a folder from `unswap fit`.")]
Ray = Annotated[str | None, Option(metavar="[ADDRESS]", help="Spread the work over Ray: a cluster, or a local one.")]
Workers = Annotated[int | None, Option(help="With --ray.  [default: one for each GPU, or else for each core]")]

Command = Callable[..., None]

_LAYOUT = {
    "text_column": TextColumn,
    "pair_column": Annotated[str | None, Option(help="The second sentence of a pair, which is the one edited.")],
    "label_column": Annotated[str | None, Option(help="Name or number of the column with the labels, or 'none'.")],
    "split": Annotated[str | None, Option(help="Which split or sheet to read, if the data has several.")],
    "header": Annotated[bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")],
    "separator": Annotated[str | None, Option(help="What stands between cells, or 'tab' or 'space'.")],
    "encoding": Annotated[str | None, Option(help="Such as cp1250, if the one detected is wrong.")],
}
_REPAIR = {
    "threshold": Annotated[float | None, Option(help="auto or a fitted repair: the least confidence for an edit.")],
    "every": Annotated[int | None, Option(help="mask-defense: mask every k-th word, for k passes a text.")],
    "alpha": Annotated[float | None, Option(help="mask-defense: how close a replacement must be.  [default: 2]")],
    "max_edits": Annotated[int | None, Option(help="mask-defense: the most words to change.  [default: 3]")],
    "masked_lm": Annotated[str | None, Option(help="A masked language model in place of bert-base-uncased.")],
}


def _adding(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Typer has no groups of options. These reach the command through its context's `params`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if name not in options})

        added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=own) for name, own in options.items()]
        run.__signature__ = signature(command).replace(parameters=[*signature(command).parameters.values(), *added])  # type: ignore[attr-defined]
        run.__annotations__ = command.__annotations__ | options
        return run

    return decorate


reads_data, tunes_repair = _adding(_LAYOUT), _adding(_REPAIR)


def table_from(data: str, given: dict[str, Any], *, labelled: bool = True) -> Any:
    """Open DATA as the command's options say. This comes before any slow import, so that mistakes show at once."""
    from unswap.data.table import read_table

    return read_table(data, layout_from(given), labelled=labelled)


def layout_from(given: dict[str, Any]) -> Any:
    from unswap.data.layout import Layout

    return Layout(**{name: given.get(name) for name in _LAYOUT})


def repair_from(name: str | None, given: dict[str, Any], **more: Any) -> Any:
    """The repair that the command's options describe, or None."""
    settings = present(threshold=given["threshold"], every=given["every"], alpha=given["alpha"], n=given["max_edits"])
    settings |= present(**more)
    if not name:
        if settings:
            raise InputError(f"{next(iter(settings))!r} is a setting of a repair. Add --repair.")
        return None
    from unswap.repairs import open_repair

    return open_repair(
        name, given["masked_lm"], **settings, **present(**{k: given.get(k) for k in ("precision", "device")})
    )


def label_pairs(entries: list[str] | None) -> dict[str, str]:
    pairs = [pair for entry in entries or [] for pair in (entry.split(",") if entry.count("=") > 1 else [entry])]
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--label-map needs pairs like 'ham=0,spam=1', not {bad[0]!r}.")
    return {old.strip(): new.strip() for old, _, new in (pair.rpartition("=") for pair in pairs)}


def names(joined: str | None) -> list[str] | None:
    return [name.strip() for name in joined.split(",")] if joined else None


def present(**options: Any) -> dict[str, Any]:
    """The options that were given, so that the library's defaults stand for the rest."""
    return {name: value for name, value in options.items() if value is not None}
