"""From a run's settings to the models that carry it out, in the calling process and on Ray's workers alike."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unswap.auditing.victim import Victim
from unswap.core.classifier import Classifier
from unswap.defending import defend
from unswap.defenses.defended import guarding
from unswap.errors import InputError
from unswap.language.language import Language
from unswap.language.lexicon import Lexicon
from unswap.loading import load
from unswap.models.guard import Guard
from unswap.results.settings import RunSettings
from unswap.search.context import AttackContext


@dataclass(frozen=True, kw_only=True)
class AuditSetup:
    """What a process needs besides the settings. Models are too large to send, so each worker opens its own."""

    model: Any
    defenses: Any  # anything that `unswap.defend` takes, or None
    language: Language
    lexicon: str | Path | Lexicon | None
    device: str | None
    timeout: float | None
    max_calls: int | None
    rate_limit: float | None

    def open_model(self, **options: Any) -> Classifier:
        limits: dict[str, Any] = {"timeout": self.timeout, "max_calls": self.max_calls, "rate_limit": self.rate_limit}
        classifier = load(self.model, device=self.device, **limits, **options)
        if self.defenses and classifier.bare:
            raise InputError("This model is defended already. Leave out --repair.")
        return defend(classifier, self.defenses) if self.defenses else classifier

    def reopen_model(self, settings: RunSettings) -> Classifier:
        """Another process's copy of the model that `settings` describe."""
        # Probabilities are told apart by themselves, and may yet prove to be logits.
        output = None if settings.model.output == "probabilities" else settings.model.output
        guard = settings.model.guard
        labels = guard["of"] if guard else settings.labels
        cutoff = settings.model.cutoffs
        classifier = self.open_model(labels=labels, cutoff=cutoff, precision=settings.asked_precision, output=output)
        if classifier.describe().revision != settings.model.revision:
            raise InputError(f"A worker's copy of {settings.model.model} or of its repair differs. Copy it again.")
        if not guard:
            return classifier
        flagging = list(map(labels.index, guard["flags"]))
        return Guard(guarding(flagging, classifier) if self.defenses else classifier, flagging)

    def context(self, victim: Victim, settings: RunSettings, lexicon: Lexicon) -> AttackContext:
        conditions = settings.conditions
        return AttackContext(
            classifier=victim.classifier,
            threat=conditions.threat,
            language=self.language,
            lexicon=lexicon,
            seed=conditions.seed,
            precision=settings.asked_precision,
            device=self.device,
            encoder_name=conditions.encoder,
            masked_lm_name=conditions.masked_lm,
            preview=victim.preview,
        )
