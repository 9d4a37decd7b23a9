"""Put a team's own past evasions to a guard again."""

from dataclasses import dataclass
from typing import Any, Self

from unswap.auditing.victim import Victim
from unswap.core.retries import PassingError
from unswap.core.text import last_field
from unswap.data.examples import Example, read_examples
from unswap.data.table import read_table
from unswap.errors import InputError, RunError
from unswap.models.guard import FLAGGED
from unswap.results.figures import interval
from unswap.results.summary import MissedText, Replayed


@dataclass(frozen=True)
class PastEvasions:
    """Every one of them should be flagged."""

    name: str
    examples: list[Example]

    @classmethod
    def read(cls, source: Any) -> Self:
        try:
            table = read_table(source, labelled=False)
            return cls(table.name, read_examples(table).drawn)
        except InputError as error:
            advice = "The options for DATA do not apply to it, so give it a column named text."
            raise InputError(f"In the file of --replay: {error} {advice}") from error

    def put_to(self, victim: Victim) -> Replayed:
        """A text on which the model raises is not caught."""
        answers = victim.predict([example.text for example in self.examples])
        missed = []
        for example, answer in zip(self.examples, answers):
            if isinstance(answer, PassingError):
                raise RunError(f"The model gave no answer on row {example.row} of {self.name} ({answer}). Try again.")
            if victim.label_of(answer) != FLAGGED:
                missed.append(MissedText(row=example.row, text=last_field(example.text)))
        caught = len(answers) - len(missed)
        return Replayed(
            file=self.name,
            texts=len(answers),
            caught=caught,
            interval=interval(caught, len(answers)),
            missed=missed,
        )
