"""What `unswap.harden` returns, and how it is shown."""

from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

from rich.console import Console
from rich.text import Text

from unswap.core.classifier import Classifier
from unswap.hardening.choice import KEPT, Trial
from unswap.hardening.clean import Clean
from unswap.hardening.wording import before_and_after, trials_table
from unswap.results.report.terminal import show_table, visible
from unswap.results.result import Audit

WIDTH = 120  # characters


@dataclass(frozen=True, kw_only=True, repr=False)
class Hardening:
    """What `unswap.harden` tried, kept and measured. `print` shows it as the command does.

    If no defense was kept, `passed` is False, and there are only `trials`, `basis` and `notes`.

    Args:
        trials: The model as it was, and then each candidate: its `name`, `clean_accuracy`, `false_alarm_rate`,
            `cost`, `strength` and `verdict`.
        basis: A sentence on how their costs and strengths were measured.
        model: The model behind the defenses that were kept.
        folder: Where that is stored.
        clean_before: The `accuracy` and `false_alarm_rate` of the model as it was, on all the clean test texts.
        clean_after: The same of `model`.
        certified_accuracy: With `certify`, the share of those texts that are proved for `model`.
        before: The audit of the model as it was, on a sample of those texts.
        after: The same audit of `model`.
        notes: What the figures leave out, a few sentences each.
        next_steps: Commands and code that use the folder, by what they do.

    Example:
        result = unswap.harden("model/", "train.csv", "hardened/")
        print(result.before.robust_accuracy, result.after.robust_accuracy)
        unswap.pipeline(result.model)(["A charmnig film."])
    """

    trials: list[Trial]
    basis: str
    model: Classifier | None = None
    folder: Path | None = None
    clean_before: Clean | None = None
    clean_after: Clean | None = None
    certified_accuracy: float | None = None
    before: Audit | None = None
    after: Audit | None = None
    notes: list[str] = field(default_factory=list)
    next_steps: dict[str, str] = field(default_factory=dict)

    @property
    def chosen(self) -> str | None:
        """The name of the candidate that was kept."""
        return next((trial.name for trial in self.trials if trial.verdict == KEPT), None)

    @property
    def passed(self) -> bool:
        return self.chosen is not None

    def show(self, console: Console) -> None:
        show_table(trials_table(self.trials, self.basis), console)
        if self.before and self.after and self.clean_before and self.clean_after:
            clean = (self.clean_before, self.clean_after)
            show_table(before_and_after(self.before, self.after, *clean, self.certified_accuracy), console)
        for note in self.notes:
            console.print(Text("\n" + visible(note)), soft_wrap=True)
        if self.folder:
            console.print(Text("\n" + visible(f"Saved in {self.folder}."), "bold"), soft_wrap=True)
        for purpose, line in self.next_steps.items():
            console.print(Text(visible(f"  {purpose}: {line}")), soft_wrap=True)

    def __str__(self) -> str:
        printed = StringIO()
        self.show(Console(file=printed, width=WIDTH, color_system=None, force_jupyter=False))
        return printed.getvalue().strip()

    def __repr__(self) -> str:
        return f"Hardening(chosen={self.chosen!r}, before={self.before!r}, after={self.after!r})"
