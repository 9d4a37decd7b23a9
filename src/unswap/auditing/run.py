"""Attack one victim, storing outcomes as they come and skipping those already stored."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from unswap.auditing.distributed import distribute
from unswap.auditing.reuse import answers_alike, without_errors
from unswap.auditing.runner import Assignment, Failure, SuiteRunner, rechecked_rows
from unswap.auditing.sample import Sample
from unswap.auditing.suite import Suite
from unswap.auditing.victim import Victim
from unswap.cluster.pool import Pool
from unswap.core.outcome import Outcome
from unswap.errors import RunError
from unswap.results import run_folder
from unswap.results.figures import worst_cases
from unswap.results.settings import RunSettings
from unswap.search.attack import SYNONYMS, Needs
from unswap.search.context import AttackContext
from unswap.threats.constraints import Similarity

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is finished, and out of how much

MOST_UNTESTED = 0.5  # of the texts; beyond that there is no figure
FEW = 5  # so few untested texts are plain to see beside the figure


@dataclass(frozen=True, kw_only=True)
class Run:
    """An audit of a defended model is two of these: one without the defense, and one through it."""

    settings: RunSettings
    context: AttackContext
    victim: Victim
    suite: Suite
    sample: Sample

    def warm(self) -> None:
        """Load all that the run needs, so that a missing model stops it now and loading is not timed."""
        if not self.suite.attacks_at_all:
            return
        context = self.context
        context.language.thesaurus  # noqa: B018
        constraints = context.threat.constraints()
        for attack in self.suite.attacks:
            constraints += attack.constraints
        if context.classifier.bare or any(isinstance(constraint, Similarity) for constraint in constraints):
            context.embed(["ready"])
        checks_synonyms = context.threat.natural and any(attack.tries & SYNONYMS for attack in self.suite.attacks)
        if checks_synonyms or any(Needs.MASKED_LM in attack.needs for attack in self.suite.attacks):
            context.masked_lm.runner.precision  # noqa: B018

    def reusable(self, folder: Path) -> list[Outcome] | None:
        """The stored outcomes that may stand, or None if they are another model's."""
        stored = without_errors(run_folder.read_outcomes(folder))
        if self.settings.is_provable or answers_alike(
            stored, self.victim, self.sample.clean, self.settings.target_index
        ):
            return stored
        return None

    def attack(
        self,
        earlier: Sequence[Outcome],
        bare: Sequence[Outcome],
        folder: Path | None,
        pool: Pool | None,
        progress: Progress,
    ) -> list[Outcome]:
        """Every outcome, the `earlier` ones too. `bare` holds those against the model without its defense."""
        title = "Attacking through the repair" if self.victim.classifier.bare else "Attacking"
        steps = _Steps(self.suite, len(self.sample.attacked))
        outcomes = list(earlier)
        failures: list[Failure] = []
        for outcome in outcomes:
            steps.count(outcome)
        progress(title, steps.finished, steps.total)
        with ExitStack() as stack:
            append = folder and stack.enter_context(run_folder.appending(folder, earlier))
            for result in self._results(earlier, bare, pool):
                if isinstance(result, Failure):
                    failures.append(result)
                    continue
                if append:
                    append(result)
                outcomes.append(result)
                steps.count(result)
                progress(title, steps.finished, steps.total)
        _check_answered(failures, folder)
        if self.suite.attacks_at_all:
            _check_tested(outcomes)
        names = [attack.name for attack in self.suite.attacks]
        return sorted(outcomes, key=lambda outcome: (outcome.row, names.index(outcome.attack)))

    def _results(
        self, earlier: Sequence[Outcome], bare: Sequence[Outcome], pool: Pool | None
    ) -> Iterator[Outcome | Failure]:
        assignment = Assignment(
            suite=self.suite,
            examples=self.sample.attacked,
            target=self.settings.target_index,
            clean=self.sample.clean,
            earlier=earlier,
            bare=bare,
            rechecked_rows=rechecked_rows(self.sample.attacked),
            harmless=self.sample.most_harmless() if self.context.threat.evasion else (),
        )
        if pool:
            return distribute(pool, self.victim, assignment)
        return SuiteRunner(self.context, self.victim, assignment).results()


class _Steps:
    """Progress, in attacks on one example. In a named suite, an example that has fallen skips the rest."""

    def __init__(self, suite: Suite, examples: int) -> None:
        self.suite = suite
        self.total = examples * len(suite.attacks)
        self.finished = 0
        self._reached: Counter[int] = Counter()

    def count(self, outcome: Outcome) -> None:
        left = len(self.suite.attacks) - self._reached[outcome.row]
        has_fallen = self.suite.is_chained and outcome.outcome in ("broken", "wrong")
        steps = left if has_fallen else min(left, 1)
        self._reached[outcome.row] += steps
        self.finished += steps


def _check_answered(failures: Sequence[Failure], folder: Path | None) -> None:
    if failures:
        rows = ", ".join(map(str, sorted(failure.row for failure in failures)))
        saved = f" The other outcomes are saved in {folder}, and the same command tries again." if folder else ""
        raise RunError(f"The model gave no answer on row {rows} ({failures[0].message}).{saved}")


def _check_tested(outcomes: Sequence[Outcome]) -> None:
    worst = worst_cases(outcomes)
    reasons = Counter(outcome.reason for outcome in worst if outcome.outcome == "untested")
    is_telling = reasons.total() >= FEW or any(outcome.is_error for outcome in worst)
    if reasons.total() > MOST_UNTESTED * len(worst) and is_telling:
        ((commonest, _),) = reasons.most_common(1)
        raise RunError(
            f"There is no figure, as {reasons.total()} of {len(worst)} texts could not be tested. "
            f"The commonest reason: {commonest}."
        )
