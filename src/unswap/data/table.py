"""Open any source of rows as a stream, with its text and label columns chosen."""

import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from unswap.data.columns import Columns, Row, choose_columns
from unswap.data.formats import column_rows, file_rows, record_rows
from unswap.data.layout import Layout
from unswap.errors import InputError

_HUB_NAME = re.compile(r"([\w-]+)/[\w-]+(?::[\w.-]+){0,2}")


@dataclass(frozen=True)
class Table:
    name: str
    names: list[str]
    columns: Columns
    sample: list[Row]  # the first rows
    rows: Iterator[Row]  # all rows; it can be read once
    label_names: Sequence[str] = ()  # what a data set calls its label indices


def read_table(source: Any, layout: Layout | None = None, *, labelled: bool = True) -> Table:
    """`source` is a path, "-" for lines on stdin, a Hub data set's name, a list, a DataFrame or a Dataset."""
    layout = layout or Layout()
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else type(source).__name__
    if isinstance(source, str) and not Path(source).exists():
        hub = _HUB_NAME.fullmatch(source)
        if hub and not Path(hub[1]).exists():
            source = _hub_dataset(source)
    rows = _explained(_rows(source, layout), name)
    sample = list(islice(rows, 500))
    if not sample:
        raise InputError(f"{name} has no rows.")
    names = list(dict.fromkeys(chain.from_iterable(sample)))
    columns = choose_columns(names, sample, layout, labelled=labelled)
    features = getattr(source, "features", None)
    label_names = getattr(features.get(columns.label), "names", ()) if isinstance(features, Mapping) else ()
    return Table(name, names, columns, sample, chain(sample, rows), label_names)


def _rows(source: Any, layout: Layout) -> Iterator[Row]:
    if isinstance(source, str) and source == "-":
        sys.stdin.reconfigure(encoding=layout.encoding or "utf-8-sig", errors="strict")  # type: ignore[union-attr]
        yield from ({"text": line.rstrip("\r\n")} for line in sys.stdin)
    elif isinstance(source, str | os.PathLike):
        yield from file_rows(Path(source).expanduser(), layout)
    elif hasattr(source, "itertuples"):
        filled = source.astype(object).where(source.notna(), None)
        yield from record_rows(dict(zip(source.columns, cells)) for cells in filled.itertuples(index=False, name=None))
    elif isinstance(source, Mapping):
        if any(hasattr(value, "features") for value in source.values()):
            raise InputError(f"This data set has the splits {', '.join(source)}. Pass one of them.")
        yield from column_rows(source)
    elif isinstance(source, Iterable):
        yield from record_rows(source)
    else:
        raise InputError(f"Cannot read rows from a {type(source).__name__}. Give a path, list, DataFrame or Dataset.")


def _explained(rows: Iterator[Row], name: str) -> Iterator[Row]:
    try:
        yield from rows
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{name} is not text in one encoding ({error}). Name the right one with --encoding.") from None
    except (OSError, EOFError, ValueError, LookupError, RecursionError, zlib.error) as error:
        raise InputError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def _hub_dataset(source: str) -> Any:
    name, *rest = source.split(":")
    try:
        from datasets import load_dataset
    except ImportError:
        raise InputError(f"There is no file {source}. For a Hub data set, install unswap's 'datasets' extra.") from None
    try:
        loaded = load_dataset(name, *rest[:-1], split=rest[-1] if rest else None)
    except (OSError, ValueError) as error:
        raise InputError(f"{source} is neither a file nor a data set that the Hub gives: {error}") from error
    if not rest and len(loaded) > 1:
        raise InputError(f"{name} has the splits {', '.join(loaded)}. Name one, as in {name}:{list(loaded)[-1]}.")
    return loaded if rest else next(iter(loaded.values()))
