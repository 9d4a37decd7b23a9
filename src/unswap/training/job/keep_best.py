"""Measure a model's accuracy under an attack, by which `--keep-best` ranks the epochs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from unswap.attacks import ATTACKS
from unswap.auditing.audit import audit
from unswap.core.text import fields
from unswap.errors import InputError, RunError, choose
from unswap.language.language import Language
from unswap.models.huggingface import HuggingFaceClassifier
from unswap.search.attack import Needs
from unswap.training.job.rows import Row, sample

ROWS_TO_TRY = 2


def check_attack(name: str) -> None:
    if Needs.BARE_WINS in choose("attack", name, ATTACKS).needs:
        raise InputError(f"The attack {name!r} is for a defended model. Give --keep-best another.")


@dataclass(frozen=True, kw_only=True)
class RobustAccuracy:
    """Called with the model after each epoch."""

    attack: str
    language: Language
    held_out: Sequence[Row]
    tokenizer: Any

    def __call__(self, model: Any) -> float:
        try:
            return self._measure(model, self.held_out)
        except RunError as error:
            raise RunError(f"--keep-best cannot rank the epochs, so leave it out. {error}") from error

    def check_can_run(self, model: Any) -> None:
        """What the attack lacks, such as a helper model when offline, should show before an epoch has been spent."""
        with suppress(RunError):  # so few rows may give no figure
            self._measure(model, sample(self.held_out, ROWS_TO_TRY))

    def _measure(self, model: Any, rows: Sequence[Row]) -> float:
        classifier = HuggingFaceClassifier(model, self.tokenizer)
        data = [(*fields(row.text).values(), row.label) for row in rows]
        confirmed = dict(enumerate(classifier.labels))  # a half-trained model may fit another order
        result = audit(
            classifier, data, attacks=[self.attack], label_map=confirmed, language=self.language, guard="none"
        )
        assert result.robust_accuracy is not None
        return result.robust_accuracy
