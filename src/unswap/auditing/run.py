"""Attack one victim, storing outcomes as they come and skipping those already stored."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from unswap.auditing.distributed import Task, spread
from unswap.auditing.reuse import answers_alike, without_errors
from unswap.auditing.runner import Failure, Trial, with_rechecks
from unswap.auditing.sample import Item
from unswap.auditing.suite import Suite
from unswap.auditing.victim import Prediction, Victim
from unswap.cluster import Pool
from unswap.errors import RunError
from unswap.outcome import Outcome
from unswap.records import run_folder
from unswap.records.figures import worst_cases
from unswap.records.settings import RunSettings
from unswap.search.context import Arena

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is finished, and out of how much

MOST_UNTESTED = 0.5  # of the texts; beyond that there is no figure
FEW = 5  # so few untested texts are plain to see beside the figure


@dataclass(frozen=True, kw_only=True)
class Run:
    """An audit of a defended model is two of these: one without the defense, and one through it."""

    settings: RunSettings
    arena: Arena
    victim: Victim
    noise: float
    suite: Suite
    items: Sequence[Item]
    clean: Mapping[int, Prediction]

    def reusable(self, folder: Path) -> list[Outcome] | None:
        """The stored outcomes that may stand, or None if they are another model's."""
        stored = without_errors(run_folder.read_outcomes(folder))
        if self.settings.is_provable or answers_alike(stored, self.victim, self.clean, self.arena.target):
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
        steps = _Steps(self.suite, len(self.items))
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
        _check_tested(outcomes)
        names = [attack.name for attack in self.suite.attacks]
        return sorted(outcomes, key=lambda outcome: (outcome.row, names.index(outcome.attack)))

    def _results(
        self, earlier: Sequence[Outcome], bare: Sequence[Outcome], pool: Pool | None
    ) -> Iterator[Outcome | Failure]:
        items = with_rechecks(self.items)
        if not pool:
            return Trial(self.arena, self.victim, self.suite, earlier, bare).run(items, self.clean)
        task = Task(
            defended=bool(self.victim.classifier.bare),
            noise=self.noise,
            suite=self.suite,
            items=items,
            clean=self.clean,
            earlier=earlier,
            bare=bare,
        )
        return spread(pool, task)


class _Steps:
    """Progress, in attacks on one example. In a named suite, an example that has fallen skips the rest."""

    def __init__(self, suite: Suite, examples: int) -> None:
        self.suite = suite
        self.total = examples * len(suite.attacks)
        self.finished = 0
        self._reached: Counter[int] = Counter()

    def count(self, outcome: Outcome) -> None:
        left = len(self.suite.attacks) - self._reached[outcome.row]
        has_fallen = self.suite.name and outcome.outcome in ("broken", "wrong")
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
