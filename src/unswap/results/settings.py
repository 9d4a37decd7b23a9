"""All that can change a run's outcomes. It names the run's folder, and decides what may be resumed and compared."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from unswap.core.classifier import Description
from unswap.core.outcome import AGAINST_DEFENSES
from unswap.threats.threat import Threat
from unswap.version import __version__

FORMAT = 2  # of the run folder


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """What must be equal for a difference between two runs to be the model's doing. Format 1 lacks those with None."""

    data_hash: str
    label_meanings: dict[str, str] | None  # the model's label for each of the file's
    threat: Threat
    suite: str | None
    attacks: dict[str, str | None]  # in order, each with a digest of its settings
    target: str | None
    language: str
    lexicon: str
    encoder: str
    masked_lm: str
    seed: int


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    model: Description
    labels: list[str]
    conditions: Conditions
    asked_precision: str = "auto"  # the helper models follow it, whatever the classifier runs in
    version: str = __version__
    format: int = FORMAT

    @property
    def is_provable(self) -> bool:
        """Whether equal settings prove that the model is the same. For code or a service they do not."""
        return self.model.revision is not None and not self.model.random

    @property
    def target_index(self) -> int | None:
        return None if self.conditions.target is None else self.labels.index(self.conditions.target)

    def to_json(self) -> dict[str, Any]:
        """As settings.json and summary.json hold them."""
        conditions = asdict(self.conditions)
        attacks = conditions.pop("attacks")
        flat = {
            "format": self.format,
            "version": self.version,
            **asdict(self.model),
            "labels": self.labels,
            "asked_precision": self.asked_precision,
            **conditions,
            "threat": self.conditions.threat.name,
            "threat_limits": self.conditions.threat.to_json(),
            "attack_names": list(attacks),
            "attack_hashes": attacks,
        }
        return json.loads(json.dumps(flat))

    @classmethod
    def from_json(cls, flat: Any) -> Self:
        """From a summary of any format."""
        conditions = {field.name: flat.get(field.name) for field in fields(Conditions)}
        conditions["threat"] = Threat.from_json(flat["threat_limits"])
        conditions["language"] = flat.get("language", "en")
        conditions["attacks"] = flat.get("attack_hashes") or dict.fromkeys(flat["attack_names"])
        return cls(
            model=Description(**{field.name: flat.get(field.name) for field in fields(Description)}),
            labels=flat["labels"],
            conditions=Conditions(**conditions),
            asked_precision=flat.get("asked_precision", "auto"),
            version=flat["version"],
            format=flat["format"],
        )

    def digest(self) -> str:
        return digest(self.to_json())

    def other_conditions(self, other: Self) -> list[str]:
        """The names of the conditions under which the two runs differ."""
        found = []
        for field in fields(Conditions):
            if field.name == "attacks":
                is_same = _same_attacks(self.conditions.attacks, other.conditions.attacks)
            elif field.name == "threat":
                is_same = self.conditions.threat.to_json() == other.conditions.threat.to_json()
            elif field.name == "label_meanings":
                is_same = _same_meanings(self, other)
            else:
                is_same = getattr(self.conditions, field.name) == getattr(other.conditions, field.name)
            if not is_same:
                found.append(field.name)
        return found


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _same_attacks(left: dict[str, str | None], right: dict[str, str | None]) -> bool:
    """A defended model may be compared with a bare one, though it meets more attacks."""
    if left.keys() - set(AGAINST_DEFENSES) != right.keys() - set(AGAINST_DEFENSES):
        return False
    shared = [name for name in left if left[name] and right.get(name)]
    return all(left[name] == right[name] for name in shared)


def _same_meanings(left: RunSettings, right: RunSettings) -> bool:
    ours = left.conditions.label_meanings
    theirs = right.conditions.label_meanings
    if ours is None or theirs is None:
        return True
    if set(left.labels) == set(right.labels):
        return ours == theirs
    # Models with other names for their labels must still put the same rows together.
    pairs = {(ours[spelling], theirs.get(spelling)) for spelling in ours}
    return len(pairs) == len(set(ours.values())) == len(set(theirs.values()))
