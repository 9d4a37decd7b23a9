"""A finished audit, in memory or read back from its folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from unswap.outcome import Outcome
from unswap.records import run_folder


@dataclass(frozen=True, repr=False)
class Audit:
    """For a defended model the figures are those under attack through its repair, and `bare` is the run without it."""

    summary: dict[str, Any]
    outcomes: list[Outcome]
    bare: Self | None = None
    repairs: list[dict[str, Any]] = field(default_factory=list)
    folder: Path | None = None

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        summary = run_folder.read_json(folder / run_folder.SUMMARY)
        outcomes = [Outcome.from_json(line) for line in run_folder.read_lines(folder / run_folder.OUTCOMES)]
        bare = cls.load(folder / run_folder.BARE) if summary.get("bare") else None
        return cls(summary, outcomes, bare, run_folder.read_lines(folder / run_folder.REPAIRS), folder)

    @property
    def clean_accuracy(self) -> float:
        return self.summary["clean_accuracy"]

    @property
    def robust_accuracy(self) -> float:
        """The share of examples that were right, could be attacked, and that no attack broke."""
        return self.summary["robust_accuracy"]

    @property
    def wins(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.outcome == "broken"]

    def __repr__(self) -> str:
        figures = f"clean_accuracy={self.clean_accuracy:.3f}, robust_accuracy={self.robust_accuracy:.3f}"
        return f"Audit(examples={self.summary['examples']}, {figures})"
