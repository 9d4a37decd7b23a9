"""How a defense says what it proves, and whether that holds for the whole model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from unswap.core.classifier import Classifier
from unswap.core.text import Input
from unswap.defenses.defended import Defended, defenses_of
from unswap.models.averaged import Averaged
from unswap.models.guard import Guard

UNPROVED = -1  # the radius of a text whose answer is not settled even as it stands


@dataclass(frozen=True, kw_only=True)
class Claim:
    """The threat that a proof covers, in words that are true to the letter."""

    words: int  # how many may change, for the headline figure
    change: str  # what may happen to them. It ends the phrase "any 5 words ..."
    counting: str  # a sentence on what counts as one word
    flagging: tuple[int, ...] = ()  # if there are any, only whether the answer is one of these labels is proved

    @property
    def threat(self) -> str:
        count = "one word" if self.words == 1 else f"{self.words} words"
        return f"any {count} {self.change}"


@runtime_checkable
class Proving(Protocol):
    """A defense with these three methods proves something, whatever stands behind it."""

    def claim(self) -> Claim: ...

    def radii(self, texts: Sequence[Input], most: int) -> list[int]:
        """For each text, how many words, up to `most`, may change without changing its answer. Or else UNPROVED."""

    def words_changed(self, original: Input, edited: Input) -> int:
        """The fewest changes of the claim's kind that lead from one text to the other."""


def prover_of(classifier: Classifier) -> Proving | None:
    """The first of its defenses that proves something. `obstacle_to_proof` says whether that proof holds."""
    return next((defense for defense in defenses_of(classifier) if isinstance(defense, Proving)), None)


def obstacle_to_proof(prover: Proving, classifier: Classifier) -> str | None:
    """Why the proof does not cover all of `classifier`. None if it does."""
    while isinstance(classifier, Averaged):  # which changes no answer that is proved
        classifier = classifier.inner
    flagging: tuple[int, ...] = ()
    if isinstance(classifier, Guard):
        flagging = classifier.flagging
        classifier = classifier.inner
    if not isinstance(classifier, Defended):
        return f"{type(classifier).__name__} stands in front of the defense that has the proof."
    if classifier.defense is not prover:
        name = classifier.defense.describe()["name"]
        return f"{name} stands in front of the defense that has the proof, which does not cover it. Put it behind."
    if prover.claim().flagging not in ((), flagging):
        return "The proof is about a guard's flags, and this audit is about other labels. Leave out --guard."
    return None
