"""The defense that flags a text when either the model or its own evidence does."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, get_args, get_type_hints

import numpy as np

from unswap.core.decision import Independent
from unswap.core.text import MAX_CHARACTERS, Input, last_field
from unswap.defenses.backstop.evidence import Evidence
from unswap.defenses.backstop.terms import LONGEST, Term
from unswap.defenses.defense import Defense
from unswap.defenses.guarding import check_is_guard, check_number, revision_of
from unswap.defenses.score import Score
from unswap.errors import InputError, excerpt
from unswap.files import write_json

FILE = "evidence.json"
_KINDS = get_args(get_type_hints(Term)["kind"])
_HEAVIEST = 1e6  # far above any fitted weight, and low enough for sums to stay exact


@dataclass(frozen=True, repr=False)
class Backstop(Defense):
    """Flag what a small second guard flags, which padding and most disguises cannot move. `unswap.harden` fits one.

    Args:
        evidence: Its terms with their weights, and the weight above which a window of a text is flagged.

    Example:
        from unswap.defenses.backstop.evidence import Evidence, Term

        evidence = Evidence({Term("near", "prize"): 2, Term("near", "claim"): 2}, window=50, bar=3)
        unswap.defend("model/", unswap.Backstop(evidence), guard="spam")
    """

    kind = "backstop"

    evidence: Evidence

    def __post_init__(self) -> None:
        for term, weight in self.evidence.weights.items():
            is_text = term.text.isprintable() and term.text.strip() and len(term.text) <= LONGEST
            if term.kind not in _KINDS or not is_text:
                raise InputError(f"{excerpt(term)} is no term. Give one of {_KINDS}, and 1 to {LONGEST} characters.")
            check_number(f"The weight of {term.text!r}", weight, 0, _HEAVIEST)
        check_number("The window", self.evidence.window, 1, MAX_CHARACTERS, whole=True)
        check_number("The bar", self.evidence.bar, 0, _HEAVIEST)

    def logits(self, texts: Sequence[Input], score: Score) -> np.ndarray:
        """The first field of a pair is not read. A model that can only flag or pass is spared what this flags."""
        check_is_guard(self.kind, score)
        if not texts:
            return score(texts)
        leads = self.evidence.leads(list(map(last_field, texts)))
        is_asked = leads <= 0
        first_asked = np.flatnonzero(is_asked).tolist() or [0]  # it takes an answer to show the model's labels
        answers = score([texts[at] for at in first_asked])
        logits = np.zeros((len(texts), answers.shape[1]))
        if _only_flags_or_passes(score, answers):
            logits[is_asked] = answers[: is_asked.sum()]
            return score.with_lead(logits, np.where(is_asked, np.maximum(leads, score.lead(logits)), leads))
        logits[first_asked] = answers
        rest = np.setdiff1d(range(len(texts)), first_asked)
        if len(rest):
            logits[rest] = score([texts[at] for at in rest])
        return score.with_lead(logits, np.maximum(leads, score.lead(logits)))

    def describe(self) -> dict[str, Any]:
        return {"name": self.kind, "terms": len(self.evidence.weights), "revision": self._revision}

    def save(self, folder: Path) -> dict[str, Any]:
        write_json(folder / FILE, self._stored())
        return {}

    @classmethod
    def load(cls, settings: dict[str, Any], folder: Path) -> Self:
        try:
            stored = json.loads((folder / FILE).read_bytes())
            terms = stored["terms"].items()
            weights = {Term(kind, text): weight for kind, own in terms for text, weight in own.items()}
            return cls(Evidence(weights, stored["window"], stored["bar"]))
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{folder / FILE} is missing or damaged ({error}). Harden the model again.") from error

    @cached_property
    def _revision(self) -> str | None:
        return revision_of(self.kind, self._stored())

    def _stored(self) -> dict[str, Any]:
        """The weightiest terms come first, for whoever reads the file."""
        terms: dict[str, dict[str, float]] = {kind: {} for kind in _KINDS}
        for term, weight in sorted(self.evidence.weights.items(), key=lambda entry: (-entry[1], entry[0])):
            terms[term.kind][term.text] = float(weight)
        return {"window": int(self.evidence.window), "bar": float(self.evidence.bar), "terms": terms}


def _only_flags_or_passes(score: Score, logits: np.ndarray) -> bool:
    return logits.shape[1] == (1 if isinstance(score.decision, Independent) else 2)
