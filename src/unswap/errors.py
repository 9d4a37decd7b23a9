"""The two ways a job ends badly, and the look-up that reports an unknown name."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """The user's data, model or options cannot be used. The message names the value and the fix."""


class RunError(RuntimeError):
    """A job that started could not finish."""


def choose(kind: str, name: str, options: Mapping[str, T]) -> T:
    """Return the option called `name`, in any letter case."""
    key = name.lower().replace("_", "-")
    if key not in options:
        raise InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(options)}.")
    return options[key]
