"""Open a file as bytes or as text, and read it in bounded memory."""

import gzip
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

import chardet

from unswap.core.text import MAX_CHARACTERS
from unswap.errors import InputError

MAX_LINE = 20 * MAX_CHARACTERS  # a row may hold several texts
SAMPLE_ROWS = 500
_SAMPLE_BYTES = 4 << 20
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 mac-roman cp1251 gb18030"

Item = TypeVar("Item")


def ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_bytes(path: Path) -> Any:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def open_text(path: Path, encoding: str | None = None) -> io.TextIOWrapper:
    """Bytes that do not fit the encoding raise a UnicodeError when they are read."""
    if not encoding:
        with open_bytes(path) as stream:
            start = stream.read(_SAMPLE_BYTES) + stream.readline(MAX_LINE)
        encoding = chardet.detect(start, max_bytes=len(start) + 1, include_encodings=_ENCODINGS.split())["encoding"]
        if encoding in (None, "ascii"):  # nothing in the start tells
            encoding = "utf-8"
    return io.TextIOWrapper(open_bytes(path), encoding=encoding, newline="")


def lines_of(stream: IO[str], limit: int = MAX_LINE) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(limit + 1), ""), 1):
        if len(line) > limit:
            raise InputError(
                f"Line {number} has over {limit:,} characters; the limit is {MAX_CHARACTERS:,} for a text. Split it."
            )
        yield line


def unpacked_limit(path: Path) -> int:
    """How much a file that must be read whole may unpack to. Real tables stay far below it."""
    return max(16 << 20, 100 * path.stat().st_size)


def read_whole(stream: IO[str], path: Path) -> str:
    limit = unpacked_limit(path)
    pieces = []
    size = 0
    while piece := stream.read(1 << 20):
        pieces.append(piece)
        size += len(piece)
        if size > limit:
            raise too_packed(path)
    return "".join(pieces)


def too_packed(path: Path) -> InputError:
    return InputError(f"{path} unpacks to over 100 times its size, which is the limit. Save it as plain CSV or JSON.")


def first_few(items: Iterator[Item], size: Callable[[Item], int]) -> list[Item]:
    """Take enough rows to tell a table's shape: SAMPLE_ROWS, or fewer if they are very long."""
    taken = []
    total = 0
    for item in items:
        taken.append(item)
        total += size(item)
        if len(taken) == SAMPLE_ROWS or total > 2 * MAX_LINE:
            break
    return taken
