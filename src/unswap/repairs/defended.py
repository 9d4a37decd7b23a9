"""A classifier behind a repair. It is a `Classifier` too, so attacking a defense needs no code of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unswap.classifier import Classifier, Description, Gradients
from unswap.repairs.repair import Repair
from unswap.text import Input, last_field, with_last_field


class Defended:
    """The repair's own precision is part of the defense, so searches and the referee see the same repaired text."""

    def __init__(self, inner: Classifier, repair: Repair) -> None:
        self.inner, self.repair = inner, repair
        self.labels, self.unknown = inner.labels, inner.unknown
        self.decision, self.bare = inner.decision, inner.bare or inner

    def repaired(self, texts: Sequence[Input]) -> list[Input]:
        """What the classifier inside reads. The first field of a pair is left alone."""
        distinct = list(dict.fromkeys(map(last_field, texts)))
        fixed = {text: result.text for text, result in zip(distinct, self.repair(distinct))}
        return [with_last_field(text, fixed[last_field(text)]) for text in texts]

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self.inner.logits(self.repaired(texts))

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self.inner.fast_logits(self.repaired(texts))

    def reach(self, text: Input) -> tuple[int, int]:
        return self.inner.reach(text)

    def gradients(self) -> Gradients | None:
        return self.inner.gradients()

    def truncates(self, text: Input) -> bool:
        return self.inner.truncates(self.repaired([text])[0])

    def describe(self) -> Description:
        inner = self.inner.describe()
        repair = self.repair.describe()
        # A subclass could keep a revision and change the answers.
        is_ours = type(self.repair).__module__.startswith("unswap.")
        is_provable = inner.revision and is_ours and repair.get("revision")
        revision = f"{inner.revision}+{repair['revision']}" if is_provable else None
        return replace(inner, revision=revision, repair=repair)

    def with_options(self, *, precision: str | None = None, labels: Sequence[str] | None = None) -> Classifier:
        return Defended(self.inner.with_options(precision=precision, labels=labels), self.repair)
