"""What an attacker may do to a text, whichever attack is used."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from unswap.threats.constraint import Constraint
from unswap.threats.constraints import WINDOW_SIMILARITY, KeepWords, MaxChanged, Similarity
from unswap.threats.evasion import AddsOnlyHarmless, Evasion
from unswap.threats.natural import FitsContext, Natural


@dataclass(frozen=True, kw_only=True)
class Threat:
    """A list of constraints that hold on top of each attack's own, and a budget.

    Args:
        name: What reports call it.
        max_changed: The share of a text's words that may change, rounded up.
        similarity: A floor on how like the original an edited text must be.
        natural: Allow only edits that a reader takes to mean the same.
        evasion: For a guard: allow those, disguises of the whole text, and harmless text around it.
        smuggling: With `evasion`, the text may also be written in invisible characters, for a language model to read.
        protected: Words that are never edited, in any letter case.
        also: Further constraints.
        queries_per_word: The budget of each attack, for each word of the text.
        candidates: Replacements for a word, for the recipes whose own number is lower.

    Example:
        unswap.audit("model/", "dev.csv", threat=unswap.Threat(max_changed=0.1, queries_per_word=10))
    """

    name: str = "custom"
    max_changed: float | None = None
    similarity: Similarity | None = None
    natural: bool = False
    evasion: bool = False
    smuggling: bool = False
    protected: frozenset[str] = frozenset()
    also: tuple[Constraint, ...] = ()
    queries_per_word: int | None = None
    candidates: int | None = None

    def __post_init__(self) -> None:
        self.constraints()  # so that a bad value is refused now

    def constraints(self) -> list[Constraint]:
        found: list[Constraint] = []
        if self.max_changed is not None:
            found.append(MaxChanged(self.max_changed))
        if self.similarity:
            found.append(self.similarity)
        if self.evasion:
            found += [Evasion(self.smuggling), AddsOnlyHarmless(), FitsContext()]
        elif self.natural:
            found += [Natural(), FitsContext()]
        if self.protected:
            found.append(KeepWords(tuple(sorted(self.protected))))
        return [*found, *self.also]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"protected": sorted(self.protected), "also": list(map(str, self.also))}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """For comparing. What `also` held comes back as its description, since no code is stored."""
        restored: dict[str, Any] = {
            "similarity": stored["similarity"] and Similarity(**stored["similarity"]),
            "protected": frozenset(stored["protected"]),
            "also": tuple(stored.get("also", ())),
        }
        return cls(**stored | restored)


_CONSTRAINED = Threat(
    name="constrained", max_changed=0.2, similarity=WINDOW_SIMILARITY, queries_per_word=50, candidates=50
)
_EVASION = Threat(name="evasion", natural=True, evasion=True, queries_per_word=50, candidates=50)
THREATS = {
    "natural": replace(_CONSTRAINED, name="natural", natural=True),
    "constrained": _CONSTRAINED,
    "stock": Threat(name="stock"),
    "evasion": _EVASION,
    "smuggling": replace(_EVASION, name="smuggling", smuggling=True),
}
