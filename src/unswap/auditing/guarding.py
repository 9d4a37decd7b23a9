"""Settle whether a model is audited as a guard, and under which threat."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from unswap import defaults
from unswap.core.classifier import Classifier
from unswap.defenses.defended import flagging_of, guarded_labels, guarding
from unswap.errors import InputError
from unswap.loading import deployed_at
from unswap.models.cutoffs import Cutoffs, is_multi_label
from unswap.models.flagging import guard_names, guards_a_language_model, named_flagging
from unswap.models.guard import Guard
from unswap.threats.threat import THREATS, Threat


@dataclass(frozen=True, kw_only=True)
class GuardOptions:
    """`unswap.audit` explains them. `is_narrowed` says that a target or an only label was given."""

    guard: Any
    cutoff: Cutoffs | None
    label_map: Mapping[Any, Any] | None
    is_narrowed: bool
    adds_defenses: bool = False  # which then guard the same labels as the audit

    def apply(self, classifier: Classifier) -> Classifier:
        """The model at its cut-offs, as a `Guard` if it is one."""
        flagging = self._flagging(classifier)
        if is_multi_label(classifier) and not flagging:
            raise InputError(
                "A multi-label model is audited as a guard. Name the label to attack with --guard, "
                f"and leave out --only-label and --target. It has {', '.join(classifier.labels)}."
            )
        if not is_multi_label(classifier) and len(flagging) == len(classifier.labels):
            raise InputError("--guard names every label, so the model would flag every text. Leave one out.")
        if self.cutoff is not None:
            classifier = deployed_at(self.cutoff, classifier, flagging)
        if self.adds_defenses and flagging:
            classifier = guarding(flagging, classifier)
        return Guard(classifier, flagging) if flagging else classifier

    def reason(self, classifier: Classifier) -> str | None:
        """Why `classifier` is a guard, if the user did not say so."""
        if not isinstance(classifier, Guard) or self.guard is not None:
            return None
        if guarded_labels(classifier) and not self.adds_defenses:
            return "its defenses were made for one"
        if is_multi_label(classifier.inner):
            return "the model is multi-label; --guard picks among its labels"
        return "the model has a label named like a guard's; --guard none gives an ordinary audit"

    def threat(self, given: Threat | None, classifier: Classifier) -> Threat:
        if not isinstance(classifier, Guard):
            if given and given.evasion:
                raise InputError(f"The threat {given.name} is for a guard. Name the label to attack with --guard.")
            return given or THREATS[defaults.THREAT]
        evasion = THREATS["evasion"]
        if given and given is not evasion:
            return given
        return replace(evasion, smuggling=any(map(guards_a_language_model, classifier.names + guard_names(self.guard))))

    def _flagging(self, classifier: Classifier) -> Sequence[int]:
        if self.guard is None and not self.is_narrowed:
            return flagging_of(classifier)
        if guard_names(self.guard) and self.is_narrowed:
            raise InputError("--guard says which texts to attack. Leave out --only-label and --target.")
        return named_flagging(self.guard, classifier.labels, self.label_map)
