"""A classifier behind a defense. It is a `Classifier` too, so attacking a defense needs no code of its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unswap.core.classifier import Classifier, Description, Drafts, Gradients, Preview
from unswap.core.text import Input, last_field
from unswap.core.wrapper import Wrapper
from unswap.defenses.defense import Defense
from unswap.defenses.pooled import Pooled
from unswap.defenses.repair_first import RepairFirst
from unswap.defenses.score import Score
from unswap.models.cutoffs import WithCutoffs, is_multi_label
from unswap.models.flagging import plainly_flagging
from unswap.repairs.repair import Repair


class Defended(Wrapper):
    """`inner` may be defended itself. `guarded` are the labels that flag, if someone has named them."""

    def __init__(self, inner: Classifier, defense: Defense, guarded: Sequence[int] | None = None) -> None:
        super().__init__(inner)
        self.defense = defense
        self.guarded = guarded_labels(inner) if guarded is None else tuple(sorted(guarded))
        self.flagging = flagging_of(inner) if self.guarded is None else self.guarded
        self.bare = inner.bare or inner

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self.defense.logits(texts, Score.of(self.inner, self.flagging))

    def fast_logits(self, texts: Sequence[Input]) -> np.ndarray:
        return self.defense.logits(texts, Score.of(self.inner, self.flagging, fast=True))

    def drafts(self) -> Drafts | None:
        drafts = self.inner.drafts() if self.defense.follows_model else None
        return drafts and replace(drafts, logits=self.fast_logits)

    def gradients(self) -> Gradients | None:
        return self.inner.gradients() if self.defense.follows_model else None

    def visible_span(self, text: Input) -> tuple[int, int]:
        return self.inner.visible_span(text) if self.defense.follows_model else (0, len(last_field(text)))

    def truncates(self, text: Input) -> bool:
        return self.inner.truncates(self.defense.rewrite([text])[0])

    def describe(self) -> Description:
        inner = self.inner.describe()
        own = self.defense.describe()
        is_provable = inner.revision and own.get("revision")
        revision = f"{inner.revision}+{own['revision']}" if is_provable else None
        if self.guarded is not None:
            own |= {"guards": [self.labels[index] for index in self.guarded]}
        if inner.repair:
            own = {"name": f"{own['name']}, then {inner.repair['name']}", "first": own, "then": inner.repair}
        return replace(inner, revision=revision, repair=own)

    def with_options(self, *, precision: str | None = None, labels: Sequence[str] | None = None) -> Classifier:
        return Defended(self.inner.with_options(precision=precision, labels=labels), self.defense, self.guarded)


def behind(defenses: Iterable[Defense], classifier: Classifier, flagging: Sequence[int] | None = None) -> Classifier:
    """A text meets `defenses` in their order, and then `classifier`. They guard `flagging`, or else its own labels."""
    for defense in reversed(list(defenses)):
        classifier = Defended(classifier, defense, flagging)
    return classifier


def guarded_labels(classifier: Classifier) -> tuple[int, ...] | None:
    """The labels that its defenses were told to guard, if they were."""
    if isinstance(classifier, Defended):
        return classifier.guarded
    return guarded_labels(classifier.inner) if isinstance(classifier, Wrapper) else None


def flagging_of(classifier: Classifier) -> tuple[int, ...]:
    """Those, or else the labels that plainly flag. There are none unless it is a guard."""
    guarded = guarded_labels(classifier)
    if guarded is not None:
        return guarded
    return tuple(plainly_flagging(classifier.labels, is_multi_label=is_multi_label(classifier)))


def guarding(flagging: Sequence[int], classifier: Classifier) -> Classifier:
    """With its defenses guarding `flagging`, unless they were made for labels of their own."""
    if guarded_labels(classifier) is not None:
        return classifier
    return behind(defenses_of(classifier), classifier.bare or classifier, flagging)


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
    bare = WithCutoffs(classifier.bare or classifier, cutoffs)
    return behind(defenses_of(classifier), bare, guarded_labels(classifier))


def rewritten(classifier: Classifier, texts: Sequence[Input]) -> list[Input]:
    """What the bare model reads."""
    for defense in defenses_of(classifier):
        texts = defense.rewrite(texts)
    return list(texts)


def split_off_repair(classifier: Classifier) -> tuple[Repair | None, Classifier]:
    """The repair that a text meets first, if there is one, and what lies behind it. A pooled one cannot come off."""
    if not (isinstance(classifier, Defended) and isinstance(classifier.defense, RepairFirst)):
        return None, classifier
    return classifier.defense.repair, classifier if isinstance(classifier.defense, Pooled) else classifier.inner
