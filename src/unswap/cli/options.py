"""Arguments and options that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option

from unswap.errors import InputError

Model = Annotated[str, Argument(help="A Hub name, a folder, or module:name for a Python object.")]
Data = Annotated[str, Argument(help="A CSV, TSV, JSON, Parquet, xlsx or text file, a folder, or a Hub data set.")]
TextColumn = Annotated[str | None, Option(help="Name or number of the column with the text.")]
PairColumn = Annotated[str | None, Option(help="The second sentence of a pair, which is the one edited.")]
LabelColumn = Annotated[str | None, Option(help="Name or number of the column with the labels, or 'none'.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")]
Separator = Annotated[str | None, Option(help="The character between cells, or 'tab'.")]
Encoding = Annotated[str | None, Option(help="Such as cp1250, if the one detected is wrong.")]
LabelMap = Annotated[list[str] | None, Option(help="The file's labels as the model's, such as 'ham=0,spam=1'.")]
Seed = Annotated[int, Option(help="Seeds the sample and every random choice.")]
Precision = Annotated[str, Option(help="auto, fp32, bf16, fp16 or int8.")]
Device = Annotated[str | None, Option(help="Such as cpu or cuda:1. A GPU is used if there is one.")]
Every = Annotated[int | None, Option(help="Mask every k-th word in one pass: k passes a text, not one a word.")]
MaskedLM = Annotated[str | None, Option(help="A masked language model in place of bert-base-uncased.")]

_LAYOUT = ("text_column", "pair_column", "label_column", "header", "separator", "encoding")


def table_from(data: str, given: dict[str, Any], *, labelled: bool = True) -> Any:
    """Open DATA as the command's options say. This comes before any slow import, so that mistakes show at once."""
    from unswap.data.table import read_table

    return read_table(data, layout_from(given), labelled=labelled)


def layout_from(given: dict[str, Any]) -> Any:
    from unswap.data.layout import Layout

    return Layout(**{name: given.get(name) for name in _LAYOUT})


def label_pairs(entries: list[str] | None) -> dict[str, str]:
    pairs = [pair for entry in entries or [] for pair in (entry.split(",") if entry.count("=") > 1 else [entry])]
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"--label-map needs pairs like 'ham=0,spam=1', not {bad[0]!r}.")
    return {old.strip(): new.strip() for old, _, new in (pair.rpartition("=") for pair in pairs)}


def present(**options: Any) -> dict[str, Any]:
    """The options that were given, so that the library's defaults stand for the rest."""
    return {name: value for name, value in options.items() if value is not None}
