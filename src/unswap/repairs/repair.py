"""What a repair provides and returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Protocol

from unswap.core.text import Edit
from unswap.errors import InputError

DIGITS = 3  # of a confidence or a suspicion


@dataclass(frozen=True)
class ScoredEdit(Edit):
    confidence: float  # the chance that `old` was not what the writer wrote


@dataclass(frozen=True)
class Repaired:
    """What a repair made of one text.

    Args:
        text: The text with only the edited words changed.
        edits: Each has `start`, a character offset in the input, and `old` and `new`. All but those of
            `MaskDefense` also have a `confidence`.
        suspicion: The chance that the text was attacked, from a repair that can tell.

    Example:
        (result,) = unswap.AutoRepair()(["The servce was slow."])
        print(result.text, [(edit.old, edit.new) for edit in result.edits])
    """

    text: str
    edits: list[Edit]
    suspicion: float | None = None

    def __str__(self) -> str:
        return self.text

    def to_json(self) -> dict[str, Any]:
        return {"repaired_text": self.text, "edits": list(map(asdict, self.edits)), "suspicion": self.suspicion}


class Repair(Protocol):
    """Rewrites texts before a classifier reads them. Any object with these two methods will do as `repair=`.

    Example:
        class Lower:
            def __call__(self, texts):
                return [unswap.Repaired(text.lower(), []) for text in texts]

            def describe(self):
                return {"name": "lower"}

        defended = unswap.defend("model/", Lower())
    """

    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        """Give one result for each text, whichever other texts come with it.

        Args:
            texts: Single strings. Of a sentence pair, a repair gets only the second.
        """

    def describe(self) -> dict[str, Any]:
        """What a run records to identify the repair. It has at least a `name`."""


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"A repair's threshold is a chance above 0 and up to 1, not {threshold}.")


class SentAsSettings:
    """For a repair that is a dataclass: Ray sends its settings to a worker, and not the models that it has loaded."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
