"""Measure one version of the model on some rows: on clean texts, under a quick attack, or by proof."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean

from unswap.attacks import ATTACKS
from unswap.attacks.characters import Characters
from unswap.core.classifier import Classifier
from unswap.core.outcome import Outcome
from unswap.core.wrapper import Wrapper
from unswap.data.examples import Example
from unswap.defenses.proof import obstacle_to_proof, prover_of
from unswap.hardening.auditor import Auditor
from unswap.hardening.clean import Clean
from unswap.hardening.workspace import Workspace
from unswap.models.guard import FLAGGED
from unswap.results.figures import by_row
from unswap.results.settings import digest
from unswap.search.attack import Attack
from unswap.search.climb import Effort

QUERIES_PER_WORD = 10  # of each quick attack

_ONE_ASCENT = (Effort(words=2, rounds=1, patience=1, neighbours=0),)
_ON_A_GUARD: list[Attack] = [ATTACKS["tricks"], Characters(constraints=(), efforts=_ONE_ASCENT)]
_ON_ANY_OTHER: list[Attack] = [ATTACKS["guided-quick"], Characters(efforts=_ONE_ASCENT)]


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Each result is kept under the version's name."""

    auditor: Auditor
    rows: Sequence[Example]
    most_attacked: int
    certify: int | None  # the words that a proof must cover, if strength is measured by proof
    work: Workspace

    def clean(self, name: str, model: Classifier) -> Clean:
        counts = self.work.kept(f"clean-{digest(name)}", lambda: asdict(self._clean(model)))
        return Clean(**counts)

    def held(self, name: str, model: Classifier) -> Sequence[float]:
        """For each of some rows, the share of quick attacks that it withstands. With `certify`, 1 if it is proved."""
        if self.certify:
            return self._proved(model, self.certify)
        return self.work.kept(f"attacked-{digest([name, self.attacked])}", lambda: self._withstood(name, model))

    def __str__(self) -> str:
        opening = f"On {len(self.rows):,} validation texts. Strength is the share of"
        if self.certify:
            return f"{opening} {len(self._attackable):,} that are proved to hold against --certify {self.certify}."
        return f"{opening} quick attacks on {self.attacked} of them that fail. The audit's are far stronger."

    @property
    def attacked(self) -> int:
        return min(len(self._attackable), self.most_attacked)

    @property
    def _attackable(self) -> list[Example]:
        return [row for row in self.rows if row.label_index == FLAGGED or not self.auditor.flagging]

    def _clean(self, model: Classifier) -> Clean:
        return Clean.of(self.auditor.victim(model), self.rows)

    def _proved(self, model: Classifier, words: int) -> list[bool]:
        rows = self._attackable
        victim = self.auditor.victim(model)
        prover = prover_of(victim.classifier)
        if prover is None or obstacle_to_proof(prover, victim.classifier):
            return [False] * len(rows)
        texts = [row.text for row in rows]
        answers = map(victim.label_of, victim.predict(texts))
        radii = prover.radii(texts, words)
        return [answer == row.label_index and radius >= words for row, answer, radius in zip(rows, answers, radii)]

    def _withstood(self, name: str, model: Classifier) -> list[float]:
        audit = self.auditor.audit(
            _AsOneModel(model),
            self.auditor.records(self._attackable[: self.attacked]),
            "the validation rows",
            attacks=_ON_A_GUARD if self.auditor.flagging else _ON_ANY_OTHER,
            n=None,
            threat=replace(self.auditor.threat, queries_per_word=QUERIES_PER_WORD),
            progress=lambda _, done, total: self.auditor.progress(f"Trying {name}", done, total),
            announce=lambda _: None,
        )
        return [fmean(map(_share_withstood, outcomes)) for _, outcomes in sorted(by_row(audit.outcomes).items())]


def _share_withstood(outcome: Outcome) -> float:
    """Each trick counts for itself, or a defense that stops all but one would look no better than none."""
    if outcome.outcome == "broken" and outcome.tricks:
        return fmean(margin is None or margin <= 0 for margin in outcome.tricks.values())
    return 1.0 if outcome.outcome == "survived" else 0.0


class _AsOneModel(Wrapper):
    """An audit of a defended model also attacks the bare one, which here would be done again for each candidate."""

    def __init__(self, inner: Classifier) -> None:
        super().__init__(inner)
        self.bare = None
