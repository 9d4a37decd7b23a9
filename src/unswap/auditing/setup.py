"""From a run's settings to the models that carry it out, in the calling process and on Ray's workers alike."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unswap.auditing.victim import Victim
from unswap.classifier import Classifier
from unswap.errors import InputError
from unswap.lexicon.lexicon import Lexicon
from unswap.models.averaged import Averaged
from unswap.models.load import load
from unswap.records.settings import RunSettings
from unswap.repairs.defended import Defended
from unswap.repairs.repair import Repair
from unswap.search.context import Arena


@dataclass(frozen=True, kw_only=True)
class Sources:
    """Where the things that the settings name come from. Models are too large to send, so each worker opens its own."""

    model: Any
    repair: Repair | None
    lexicon: str | Path | Lexicon | None
    device: str | None
    timeout: float | None

    def open_model(self, **options: Any) -> Classifier:
        classifier = load(self.model, device=self.device, timeout=self.timeout, **options)
        if self.repair and classifier.bare:
            raise InputError("This model is defended already. Leave out --repair (repair=).")
        return Defended(classifier, self.repair) if self.repair else classifier

    def reopen_model(self, settings: RunSettings) -> Classifier:
        """Another process's copy of the model that `settings` describe."""
        output = settings.model.output
        classifier = self.open_model(labels=settings.labels, precision=settings.asked_precision, output=output)
        if classifier.describe().revision != settings.model.revision:
            raise InputError(f"A worker's copy of {settings.model.model} or of its repair differs. Copy it again.")
        return classifier

    def victim(self, classifier: Classifier, noise: float) -> Victim:
        return Victim(Averaged(classifier, noise) if noise else classifier, self.timeout)


def arena_for(victim: Victim, settings: RunSettings, lexicon: Lexicon, device: str | None) -> Arena:
    conditions = settings.conditions
    return Arena(
        classifier=victim.classifier,
        threat=conditions.threat,
        lexicon=lexicon,
        target=None if conditions.target is None else settings.labels.index(conditions.target),
        seed=conditions.seed,
        precision=settings.asked_precision,
        device=device,
        encoder_name=conditions.encoder,
        masked_lm_name=conditions.masked_lm,
    )
