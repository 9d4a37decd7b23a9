"""Load a data set from the Hugging Face Hub."""

import re
from pathlib import Path
from typing import Any

from unswap.data.formats import ENDINGS
from unswap.data.streams import ending
from unswap.errors import InputError

_SLICE = r"\[[-\d%:]*\](?:\(\w+\))?"
_PART = rf"(?:[\w.+-]|{_SLICE})+"
_NAME = re.compile(rf"(?P<name>(?P<owner>\w[\w.-]*)/[\w.-]+)(?::(?P<first>{_PART}))?(?::(?P<second>{_PART}))?")


def is_hub_name(source: str) -> bool:
    """Whether a path that does not exist reads as owner/name[:config][:split], and not as a mistyped file."""
    match = _NAME.fullmatch(source)
    return match is not None and not Path(match["owner"]).exists() and ending(Path(match["name"])) not in ENDINGS


def hub_dataset(source: str, split: str | None) -> Any:
    """One split. If `split` is given, the last part of `source` is a config."""
    match: Any = _NAME.fullmatch(source)
    name = match["name"]
    configs = [part for part in (match["first"], match["second"]) if part]
    if len(configs) == 2 or (configs and not split):
        split = configs.pop()
    try:
        from datasets import load_dataset
    except ImportError:
        raise InputError(f"There is no file {source}. For a Hub data set, install unswap's 'datasets' extra.") from None
    try:
        loaded = load_dataset(name, *configs, split=split)
    except (OSError, ValueError) as error:
        raise InputError(f"{source} is neither a file nor a data set that the Hub gives: {error}") from error
    if not split and len(loaded) > 1:
        raise InputError(f"{name} has the splits {', '.join(loaded)}. Name one, as in {name}:{list(loaded)[-1]}.")
    return loaded if split else next(iter(loaded.values()))
