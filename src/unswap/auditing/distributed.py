"""Run a suite on a pool of workers, a few examples to a task."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from unswap.auditing.runner import BLOCK, Assignment, Failure, SuiteRunner
from unswap.auditing.setup import AuditSetup
from unswap.auditing.victim import Victim
from unswap.cluster.pool import Pool, Work
from unswap.core.outcome import Outcome
from unswap.errors import InputError
from unswap.language.load import load_lexicon
from unswap.results.figures import by_row
from unswap.results.settings import RunSettings

TASKS_EACH = 12  # so that the last task is a small part of a worker's time
FEWEST = 4  # examples in a task, to fill its batches


@dataclass(frozen=True)
class Task:
    assignment: Assignment
    is_defended: bool
    noise: float


def start_worker(settings: RunSettings, setup: AuditSetup) -> Work:
    """Open the models that `settings` describe, and return what does a task with them."""
    classifier = setup.reopen_model(settings)
    lexicon = load_lexicon(setup.lexicon, setup.language)
    if lexicon.name != settings.conditions.lexicon:
        raise InputError(f"A worker's copy of the lexicon {settings.conditions.lexicon} differs. Copy it again.")

    @cache
    def victim_for(is_defended: bool, noise: float) -> Victim:
        bare = classifier.bare or classifier
        return Victim(classifier if is_defended else bare, setup.timeout, noise)

    def work(task: Task) -> list[Outcome | Failure]:
        victim = victim_for(task.is_defended, task.noise)
        context = setup.context(victim, settings, lexicon)
        return list(SuiteRunner(context, victim, task.assignment).results())

    return work


def distribute(pool: Pool, victim: Victim, whole: Assignment) -> Iterator[Outcome | Failure]:
    """What one `SuiteRunner` would yield. A task's outcomes come together, so a lost worker leaves none half done."""
    workers = len(pool.actors)
    tasks = (Task(part, bool(victim.classifier.bare), victim.noise) for part in _parts(whole, workers))
    for results in pool.map(tasks, ordered=False):
        for result in results:
            yield result if isinstance(result, Failure) else replace(result, seconds=round(result.seconds / workers, 4))


def _parts(whole: Assignment, workers: int) -> Iterator[Assignment]:
    earlier = by_row(whole.earlier)
    bare = by_row(whole.bare)
    even_share = len(whole.examples) // (TASKS_EACH * workers)
    size = min(max(even_share, FEWEST), BLOCK)
    for start in range(0, len(whole.examples), size):
        examples = whole.examples[start : start + size]
        rows = [example.row for example in examples]
        yield replace(
            whole,
            examples=examples,
            clean={row: whole.clean[row] for row in rows},
            earlier=[outcome for row in rows for outcome in earlier[row]],
            bare=[outcome for row in rows for outcome in bare[row]],
            rechecked_rows=whole.rechecked_rows.intersection(rows),
        )
