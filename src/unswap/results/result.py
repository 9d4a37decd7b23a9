"""A finished audit, in memory or read back from its folder."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from unswap.core.outcome import Outcome
from unswap.errors import InputError
from unswap.results import run_folder
from unswap.results.figures import figures
from unswap.results.settings import RunSettings
from unswap.results.summary import RepairedText, Summary

_MISSHAPEN = (KeyError, TypeError, ValueError, AttributeError)  # what using JSON of another shape raises


@dataclass(frozen=True, repr=False)
class Audit:
    """A finished audit, as `unswap.audit` returns it and `Audit.load` reads it back.

    Args:
        summary: The figures and settings, as in summary.json. A defended model's are those through its defense.
        outcomes: What each attack did to each text.
        bare: For a defended model, the audit of the model without its defense.
        repairs: For a defended model, what its repair made of the clean texts and of the wins against the bare model.
        folder: Where the run is stored, if it is.

    Example:
        audit = unswap.Audit.load("runs/released")
        print(audit.robust_accuracy, audit.wins[0].adversarial_text)
    """

    summary: Summary
    outcomes: list[Outcome]
    bare: Self | None = None
    repairs: list[RepairedText] = field(default_factory=list)
    folder: Path | None = None

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read a finished run of this or any earlier release. One that has lost outcomes is refused.

        Args:
            folder: The `out` of that audit.

        Example:
            unswap.Audit.load("runs/released").robust_accuracy
        """
        folder = Path(folder)
        summary = _read_summary(folder / run_folder.SUMMARY)
        outcomes = run_folder.read_outcomes(folder)
        if not _are_whole(outcomes, summary):
            raise InputError(
                f"{folder} is damaged: {run_folder.OUTCOMES} does not hold the outcomes that {run_folder.SUMMARY} "
                "counts. Restore the folder, or run that audit again."
            )
        bare = cls.load(folder / run_folder.BARE) if summary.get("bare") else None
        return cls(summary, outcomes, bare, run_folder.read_lines(folder / run_folder.REPAIRS), folder)

    @property
    def settings(self) -> RunSettings:
        return RunSettings.from_json(self.summary)

    @property
    def name(self) -> str:
        return self.folder.resolve().name if self.folder else self.summary["model"]

    @property
    def clean_accuracy(self) -> float:
        """For a guard, the share of its label's texts that it flags."""
        return self.summary["clean_accuracy"]

    @property
    def robust_accuracy(self) -> float | None:
        """The share of examples that were right, could be attacked, and that no attack broke. None with no attack."""
        return self.summary["robust_accuracy"]

    @property
    def certified_accuracy(self) -> float | None:
        """The share of examples that are proved to stay right under `certified_threat`. None without a proof.

        The attacks have another threat, so this is no floor under `robust_accuracy`.
        """
        return self.summary.get("certified_accuracy")

    @property
    def certified_threat(self) -> str | None:
        """What the proof covers, in plain words."""
        return self.summary.get("certified_threat")

    @property
    def false_alarm_rate(self) -> float | None:
        """The share of the other labels' texts that a guard flags. None for another model, or with no such texts."""
        return self.summary.get("false_alarm_rate")

    @property
    def is_guard(self) -> bool:
        return bool(self.summary.get("guard"))

    @property
    def was_attacked(self) -> bool:
        return self.robust_accuracy is not None

    @property
    def passed(self) -> bool | None:
        """The verdict of the gate, or None if none of its options was given."""
        gate = self.summary.get("gate")
        return gate["passed"] if gate else None

    @property
    def wins(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.outcome == "broken"]

    def __repr__(self) -> str:
        names = ("clean_accuracy", "robust_accuracy", "certified_accuracy", "false_alarm_rate")
        shares = {name: getattr(self, name) for name in names}
        known = ", ".join(f"{name}={share:.3f}" for name, share in shares.items() if share is not None)
        return f"Audit(examples={self.summary['examples']}, {known})"


def as_audit(run: str | Path | Audit) -> Audit:
    return run if isinstance(run, Audit) else Audit.load(run)


def _read_summary(path: Path) -> Any:
    summary = run_folder.read_json(path)
    advice = "Give the folder of a finished audit, or run that audit again."
    missing = sorted(Summary.__required_keys__ - summary.keys())
    if missing:
        raise InputError(f"{path} is not the summary of an audit: it has no {missing[0]!r}. {advice}")
    try:
        RunSettings.from_json(summary).to_json()
    except _MISSHAPEN:
        raise InputError(f"{path} is damaged: its settings cannot be read. {advice}") from None
    return summary


def _are_whole(outcomes: list[Outcome], summary: Any) -> bool:
    def counts(found: Any) -> list[Any]:
        verdicts = [found[kind] for kind in ("wrong", "broken", "survived", "untested")]
        by_attack = [(own["attacked"], own["broken"], own["untested"]) for own in found["attacks"].values()]
        return verdicts + by_attack

    try:
        recounted = figures(outcomes, summary["attack_names"], chained=bool(summary["suite"]))
        return counts(recounted) == counts(summary)
    except (*_MISSHAPEN, ZeroDivisionError):
        return False
