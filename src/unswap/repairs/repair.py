"""What a repair provides and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from unswap.text import Edit


@dataclass(frozen=True)
class Repaired:
    text: str
    edits: list[Edit]

    def __str__(self) -> str:
        return self.text


class Repair(Protocol):
    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        """One result for each text, whichever other texts come with it."""

    def describe(self) -> dict[str, Any]:
        """What a run records to identify the repair. It has at least a `name`."""
