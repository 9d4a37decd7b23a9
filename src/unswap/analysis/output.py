"""Save an analysis as a picture, with its numbers beside it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from unswap.errors import InputError
from unswap.files import replacing, write_json

PICTURE_ENDINGS = (".png", ".svg", ".pdf")
DOTS_AN_INCH = 120


def check_picture_path(path: str | Path | None) -> None:
    if path is not None and Path(path).suffix.lower() not in PICTURE_ENDINGS:
        raise InputError(f"Cannot write {path}. Give --out a file that ends in .png, .svg or .pdf.")


def numbers_path(picture: Path) -> Path:
    return picture.with_name(picture.name + ".json")


def save_analysis(analysis: Any, picture: Path) -> None:
    """`analysis` is a dataclass with a `plot(path)`."""
    write_json(numbers_path(picture), asdict(analysis))
    with replacing(picture) as scratch:
        analysis.plot(scratch)
