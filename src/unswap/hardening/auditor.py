"""Audit any version of the model on rows whose labels are settled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from unswap.auditing.audit import audit
from unswap.auditing.victim import Victim
from unswap.core.classifier import Classifier
from unswap.core.text import fields
from unswap.data.examples import Example
from unswap.data.layout import Layout
from unswap.data.table import read_table
from unswap.language.language import Language
from unswap.models.flagging import NO_GUARD
from unswap.models.guard import FLAGGED, PASSED, Guard
from unswap.results.result import Audit
from unswap.threats.threat import Threat

_OF_ANY_GUARD = {PASSED: "passed", FLAGGED: "flagged"}  # an audit reads these, whatever the model calls its labels


@dataclass(frozen=True, kw_only=True)
class Auditor:
    """What all the audits of one hardening share. `unswap.audit` explains the fields."""

    labels: Sequence[str]  # the model's
    flagging: tuple[int, ...]
    threat: Threat
    language: Language
    seed: int
    timeout: float | None
    precision: str
    device: str | None
    encoder: str | None
    masked_lm: str | None
    progress: Callable[[str, int, int], None]

    @property
    def guard(self) -> list[str]:
        """As --guard takes it."""
        return [self.labels[index] for index in self.flagging] or [NO_GUARD]

    def victim(self, model: Classifier) -> Victim:
        """It answers in terms of an example's `label_index`."""
        return Victim(Guard(model, self.flagging) if self.flagging else model, self.timeout)

    def records(self, examples: Sequence[Example], *, labelled: bool = True) -> list[dict[str, str]]:
        """As the rows of a data file."""
        records = [fields(example.text) for example in examples]
        if labelled:
            for record, example in zip(records, examples):
                record["label"] = self._name_of(example.label_index)
        return records

    def audit(self, model: Classifier, records: list[dict[str, str]], name: str, **options: Any) -> Audit:
        """`name` is what the report calls the records."""
        layout = Layout(
            text_column="text",
            pair_column="text_pair" if "text_pair" in records[0] else None,
            label_column="label" if "label" in records[0] else "none",
        )
        shared: dict[str, Any] = {
            "guard": self.guard,
            "threat": self.threat,
            "language": self.language,
            "seed": self.seed,
            "timeout": self.timeout,
            "precision": self.precision,
            "device": self.device,
            "encoder": self.encoder,
            "masked_lm": self.masked_lm,
            "progress": self.progress,
            # With a map, no label is doubted again.
            "label_map": {record["label"]: record["label"] for record in records if "label" in record},
        }
        return audit(model, replace(read_table(records, layout), name=name), **shared | options)

    def _name_of(self, label_index: int) -> str:
        return _OF_ANY_GUARD[label_index] if self.flagging else self.labels[label_index]
