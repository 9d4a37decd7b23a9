"""What a repair provides and returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Protocol

from unswap.core.text import Edit


@dataclass(frozen=True)
class Fix(Edit):
    confidence: float  # the chance that `old` was not what the writer wrote


@dataclass(frozen=True)
class Repaired:
    text: str
    edits: list[Edit]
    suspicion: float | None = None  # the chance that the text was attacked, from a repair that can tell

    def __str__(self) -> str:
        return self.text

    def to_json(self) -> dict[str, Any]:
        return {"repaired_text": self.text, "edits": list(map(asdict, self.edits)), "suspicion": self.suspicion}


class Repair(Protocol):
    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        """One result for each text, whichever other texts come with it."""

    def describe(self) -> dict[str, Any]:
        """What a run records to identify the repair. It has at least a `name`."""


class Portable:
    """For a repair that is a dataclass: Ray sends its settings to a worker, and not the models that it has loaded."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
