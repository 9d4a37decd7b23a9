"""What one attack did to one example: a line of outcomes.jsonl."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

from unswap.core.text import Edit, Input

Verdict = Literal["broken", "survived", "wrong", "untested"]
AGAINST_DEFENSES = ("transfer", "decoy")  # the attacks that start from wins against the bare model
NO_ATTACK = "none"  # the name of the attack that does nothing, for a quick look at the clean texts
RAISED = "the model raised"  # how the reason for such an untested outcome begins


@dataclass(frozen=True)
class StoredAnswer:
    """A failed attempt and the attacker's margin on it, for telling later whether the model is still the same."""

    edits: list[Edit]
    margin: float


@dataclass(frozen=True, kw_only=True)
class Outcome:
    row: int
    attack: str
    outcome: Verdict
    reason: str | None = None  # why it is untested
    text: str
    text_pair: str | None = None  # if there is one, it is what the attack edits
    label: str
    predicted: str | None = None  # for the clean text; None if the model raised
    margin: float | None = None  # by which `predicted` leads, in logits
    probability: float | None = None  # of `label`
    words: int = 0
    adversarial_text: str | None = None
    adversarial_label: str | None = None
    adversarial_probability: float | None = None
    edits: list[Edit] = field(default_factory=list)  # in the order in which they were made
    trick: str | None = None  # the fixed trick that made the win
    tricks: dict[str, float | None] = field(default_factory=dict, compare=False)  # margins; None if the model refused
    best_margin: float | None = field(default=None, compare=False)  # the attacker's highest, so above 0 for a win
    queries: int = 0
    gradients: int = 0
    seconds: float = 0.0  # its share of the run's time
    answers: list[StoredAnswer] = field(default_factory=list, compare=False, repr=False)

    @property
    def is_error(self) -> bool:
        return (self.reason or "").startswith(RAISED)

    @property
    def input(self) -> Input:
        return self.text if self.text_pair is None else (self.text, self.text_pair)

    @property
    def adversarial_input(self) -> Input:
        edited = self.adversarial_text or ""
        return edited if self.text_pair is None else (self.text, edited)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        answers = [StoredAnswer(_edits(answer), answer["margin"]) for answer in value.get("answers", ())]
        return replace(cls(**value), edits=_edits(value), answers=answers)


def _edits(value: dict[str, Any]) -> list[Edit]:
    return [Edit(**edit) for edit in value["edits"]]
