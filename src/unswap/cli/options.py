"""Arguments and options that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unswap import defaults
from unswap.data.layout import Layout
from unswap.errors import InputError

GATE_FAILED = 1  # the exit code

_GUARD = (
    "The label that attackers want to avoid, or several with commas, or none.  "
    "[default: those of a multi-label model, or one named like spam]"
)

Model = Annotated[str, Argument(help="A Hub name, a folder, a URL, a .toml model file, or module:name for an object.")]
Data = Annotated[str, Argument(help="A CSV, TSV, JSON, Parquet, xlsx or text file, a folder, or a Hub data set.")]
TextColumn = Annotated[str | None, Option(help="The column with the text: a name, number or dotted path.")]
Labels = Annotated[str | None, Option(help="Names for the model's outputs, in order, with commas between.")]
LabelMap = Annotated[list[str] | None, Option(help="The file's labels as the model's, such as 'ham=0,spam=1'.")]
Seed = Annotated[int, Option(help="Seeds the sample and every random choice.")]
Precision = Annotated[str, Option(help="auto, fp32, bf16, fp16 or int8.")]
Device = Annotated[str | None, Option(help="Such as cpu or cuda:1. A GPU is used if there is one.")]
Repair = Annotated[str | None, Option(help="Defend the model: auto, decode, mask-defense, a fitted or saved folder.")]
RepairLexicon = Annotated[Path | None, Option(help="The repair's word vectors.")]
Output = Annotated[str | None, Option(help="What a function returns: logits, probabilities, independent or labels.")]
Guard = Annotated[str | None, Option(help=_GUARD)]
Language = Annotated[str, Option(help="That of the texts.")]
Encoder = Annotated[str | None, Option(help="A sentence encoder in place of all-MiniLM-L6-v2.")]
MaskedLM = Annotated[str | None, Option(help="A masked language model in place of bert-base-uncased.")]
Timeout = Annotated[float | None, Option(help="Seconds to wait for a function.  [default: by its pace]")]
Cutoff = Annotated[str | None, Option(help="The probability above which a guard flags: 0.9, or 'spam=0.9,scam=0.7'.")]
MaxCalls = Annotated[int | None, Option(help=f"The most calls to a URL, by default {defaults.MAX_CALLS}.")]
RateLimit = Annotated[float | None, Option(help=f"Calls a second to a URL, by default {defaults.RATE_LIMIT:g}.")]
Ray = Annotated[str | None, Option(metavar="[ADDRESS]", help="Spread the work over Ray: a cluster, or a local one.")]
Workers = Annotated[int | None, Option(help="With --ray.  [default: one for each GPU, or else for each core]")]

Command = Callable[..., None]

_LAYOUT = {
    "text_column": TextColumn,
    "pair_column": Annotated[str | None, Option(help="The second sentence of a pair, which is the one edited.")],
    "label_column": Annotated[str | None, Option(help="The column with the labels, several with commas, or 'none'.")],
    "split": Annotated[str | None, Option(help="Which split or sheet to read, if the data has several.")],
    "header": Annotated[bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")],
    "separator": Annotated[str | None, Option(help="What stands between cells, or 'tab' or 'space'.")],
    "encoding": Annotated[str | None, Option(help="Such as cp1250, if the one detected is wrong.")],
}
_ALPHA = f"mask-defense: how close a replacement must be.  [default: {defaults.MASK_DEFENSE_ALPHA:g}]"
_MAX_EDITS = f"mask-defense: the most words to change.  [default: {defaults.MASK_DEFENSE_EDITS}]"
_REPAIR = {
    "threshold": Annotated[float | None, Option(help="auto, decode or fitted: the least confidence for an edit.")],
    "every": Annotated[int | None, Option(help="mask-defense: mask every k-th word, for k passes a text.")],
    "alpha": Annotated[float | None, Option(help=_ALPHA)],
    "max_edits": Annotated[int | None, Option(help=_MAX_EDITS)],
    "masked_lm": MaskedLM,
}


def _adding(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Typer has no groups of options. These reach the command through its context's `params`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            command(**{name: value for name, value in given.items() if name not in options})

        # Typer reads a command's options from its signature and its annotations.
        own = signature(command)
        parameters = list(own.parameters.values())
        for name, annotation in options.items():
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
        run.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = command.__annotations__ | options
        return run

    return decorate


reads_data = _adding(_LAYOUT)
tunes_repair = _adding(_REPAIR)


def table_from(data: str, given: dict[str, Any], *, labelled: bool = True) -> Any:
    """Open DATA as the command's options say. This comes before any slow import, so that mistakes show at once."""
    from unswap.data.table import read_table

    return read_table(data, layout_from(given), labelled=labelled)


def layout_from(given: dict[str, Any]) -> Layout:
    return Layout(**{name: given.get(name) for name in _LAYOUT})


def repair_from(name: str, given: dict[str, Any], *, lexicon: Path | None, language: str) -> Any:
    """The single repair that a command's options describe."""
    options = _repair_options(given | {"repair_lexicon": lexicon})
    return options.open(name, **_of_the_job(given | {"language": language}))


def defense_from(given: dict[str, Any]) -> Any:
    """What --repair and its options describe, for `unswap.defend`, or None. It may be a folder of saved defenses."""
    from unswap.defending import tuned

    return tuned(given["repair"], _repair_options(given), **_of_the_job(given))


def _repair_options(given: dict[str, Any]) -> Any:
    from unswap.repairs.options import RepairOptions

    return RepairOptions(**{field.name: given.get(field.name) for field in fields(RepairOptions)})


def _of_the_job(given: dict[str, Any]) -> dict[str, Any]:
    return {name: given.get(name) for name in ("masked_lm", "precision", "device", "language")}


def label_pairs(entries: list[str] | None) -> dict[str, str]:
    label_map = {}
    for entry in entries or []:
        # In a lone pair, a comma belongs to the label.
        pairs = entry.split(",") if entry.count("=") > 1 else [entry]
        for pair in pairs:
            if "=" not in pair:
                raise InputError(f"--label-map needs pairs like 'ham=0,spam=1', not {pair!r}.")
            in_file, _, in_model = pair.rpartition("=")
            label_map[in_file.strip()] = in_model.strip()
    return label_map


def cutoffs(given: str | None) -> float | dict[str, float] | None:
    if given is None:
        return None
    try:
        if "=" not in given:
            return float(given)
        pairs = [pair.rpartition("=") for pair in given.split(",")]
        return {label.strip(): float(value) for label, _, value in pairs}
    except ValueError:
        raise InputError(f"--cutoff is a number like 0.9, or pairs like 'spam=0.9,scam=0.7', not {given!r}.") from None


def sample_size(n: int | None, *, all_rows: bool, default: Any) -> Any:
    if all_rows and n is not None:
        raise InputError("Give either -n or --all.")
    return default if n is None and not all_rows else n


def names(joined: str | None) -> list[str] | None:
    return [name.strip() for name in joined.split(",")] if joined else None


def present(**options: Any) -> dict[str, Any]:
    """The options that were given, so that the library's defaults stand for the rest."""
    return {name: value for name, value in options.items() if value is not None}
