"""Read rows, and the names of classes, from a Parquet file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from unswap.data.streams import open_bytes


def parquet_records(path: Path) -> Iterator[dict[str, Any]]:
    with open_bytes(path) as stream:
        file = ParquetFile(stream)
        schema = pa.schema(map(_without_nanoseconds, file.schema_arrow))
        for batch in file.iter_batches(4096):
            yield from batch.cast(schema).to_pylist()


def class_names(path: Path, column: str, *, in_lists: bool) -> list[str]:
    """The names of a ClassLabel column, which the datasets library keeps in the file's metadata."""
    with open_bytes(path) as stream:
        metadata = ParquetFile(stream).schema_arrow.metadata or {}
    try:
        feature = json.loads(metadata[b"huggingface"])["info"]["features"]
        for step in [column] if column in feature else column.split("."):
            feature = feature[step]
        if in_lists:
            feature = feature["feature"]
        return [str(name) for name in feature["names"]]
    except (LookupError, TypeError, ValueError):
        return []


def _without_nanoseconds(column: pa.Field) -> pa.Field:
    """Python's own times cannot hold nanoseconds, so such times are read as text."""
    kind = column.type
    if getattr(kind, "unit", None) == "ns":
        return column.with_type(pa.string())
    if pa.types.is_struct(kind):
        return column.with_type(pa.struct(map(_without_nanoseconds, kind)))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return column.with_type(pa.large_list(_without_nanoseconds(kind.value_field)))
    return column
