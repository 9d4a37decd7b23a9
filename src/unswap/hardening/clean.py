"""What a model does with texts as they were written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from unswap.auditing.victim import Victim
from unswap.data.examples import Example
from unswap.hardening.asking import check_in_order
from unswap.models.guard import FLAGGED


@dataclass(frozen=True, kw_only=True)
class Clean:
    """Counts of texts. For a guard, `texts` are those that it should flag. Any other model has no `harmless` ones."""

    right: int
    texts: int
    false_alarms: int
    harmless: int

    @classmethod
    def of(cls, victim: Victim, rows: Sequence[Example]) -> Self:
        """A text that the model fails on is not right, and does not pass a guard."""
        is_guard = bool(victim.description.guard)
        own: list[bool] = []
        harmless: list[bool] = []
        for row, answer in zip(rows, victim.predict([row.text for row in rows])):
            check_in_order(answer)
            verdicts = harmless if is_guard and row.label_index != FLAGGED else own
            verdicts.append(victim.label_of(answer) == row.label_index)
        return cls(right=own.count(True), texts=len(own), false_alarms=harmless.count(False), harmless=len(harmless))

    @property
    def accuracy(self) -> float:
        return self.right / self.texts

    @property
    def false_alarm_rate(self) -> float | None:
        return self.false_alarms / self.harmless if self.harmless else None

    def cost_against(self, before: Self) -> float:
        """The accuracy lost on the same rows, or the false alarms added if those are more. A gain is negative."""
        losses = [(before.right - self.right) / self.texts]
        if self.harmless:
            losses.append((self.false_alarms - before.false_alarms) / self.harmless)
        return max(losses)
