"""A classifier behind a defense. It is a `Classifier` too, so attacking a defense needs no code of its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unswap.core.classifier import Classifier, Description, Drafts, Preview
from unswap.core.text import Input
from unswap.core.wrapper import Wrapper
from unswap.defenses.defense import Defense
from unswap.defenses.repair_first import RepairFirst
from unswap.models.cutoffs import WithCutoffs
from unswap.repairs.repair import Repair


class Defended(Wrapper):
    """`inner` may be defended itself."""

    def __init__(self, inner: Classifier, defense: Defense) -> None:
        super().__init__(inner)
        self.defense = defense
        self.bare = inner.bare or inner

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self.defense.logits(texts, self.inner.logits)

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self.defense.logits(texts, self.inner.fast_logits)

    def drafts(self) -> Drafts | None:
        drafts = self.inner.drafts()
        return drafts and replace(drafts, logits=self.fast_logits)

    def truncates(self, text: Input) -> bool:
        return self.inner.truncates(self.defense.rewrite([text])[0])

    def describe(self) -> Description:
        inner = self.inner.describe()
        own = self.defense.describe()
        is_provable = inner.revision and own.get("revision")
        revision = f"{inner.revision}+{own['revision']}" if is_provable else None
        if inner.repair:
            own = {"name": f"{own['name']}, then {inner.repair['name']}", "first": own, "then": inner.repair}
        return replace(inner, revision=revision, repair=own)

    def with_options(self, *, precision: str | None = None, labels: Sequence[str] | None = None) -> Classifier:
        return Defended(self.inner.with_options(precision=precision, labels=labels), self.defense)


def behind(defenses: Iterable[Defense], classifier: Classifier) -> Classifier:
    """A text meets `defenses` in their order, and then `classifier`."""
    for defense in reversed(list(defenses)):
        classifier = Defended(classifier, defense)
    return classifier


def defenses_of(classifier: Classifier) -> list[Defense]:
    """In the order in which a text meets them."""
    if not isinstance(classifier, Wrapper):
        return []
    own = [classifier.defense] if isinstance(classifier, Defended) else []
    return own + defenses_of(classifier.inner)


def preview_of(classifier: Classifier) -> Preview | None:
    """None for a model without defenses."""
    defenses = defenses_of(classifier)
    return partial(_preview, defenses) if defenses else None


def _preview(defenses: Sequence[Defense], words: Sequence[str]) -> list[str]:
    readings = list(words)
    for defense in defenses:
        readings = defense.preview(readings)
    return readings


def with_cutoffs(classifier: Classifier, cutoffs: Mapping[int, float]) -> Classifier:
    """The cut-offs go behind the defenses, so that those stay in front."""
    return behind(defenses_of(classifier), WithCutoffs(classifier.bare or classifier, cutoffs))


def rewritten(classifier: Classifier, texts: Sequence[Input]) -> list[Input]:
    """What the bare model reads."""
    for defense in defenses_of(classifier):
        texts = defense.rewrite(texts)
    return list(texts)


def split_off_repair(classifier: Classifier) -> tuple[Repair | None, Classifier]:
    """The repair that a text meets first, if there is one, and what lies behind it."""
    if isinstance(classifier, Defended) and isinstance(classifier.defense, RepairFirst):
        return classifier.defense.repair, classifier.inner
    return None, classifier
