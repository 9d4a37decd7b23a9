"""Run a trial on a pool of workers, a few examples to a task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from unswap.auditing.runner import BLOCK, Failure, Trial
from unswap.auditing.sample import Item
from unswap.auditing.setup import Sources, arena_for
from unswap.auditing.suite import Suite
from unswap.auditing.victim import Prediction, Victim
from unswap.cluster import Pool, Work
from unswap.errors import InputError
from unswap.lexicon.read import load_lexicon
from unswap.outcome import Outcome
from unswap.records.figures import by_row
from unswap.records.settings import RunSettings

TASKS_EACH = 12  # so that the last task is a small part of a worker's time
FEWEST = 4  # examples in a task, to fill its batches


@dataclass(frozen=True, kw_only=True)
class Task:
    defended: bool
    noise: float
    suite: Suite
    items: Sequence[Item]
    clean: Mapping[int, Prediction]
    earlier: Sequence[Outcome]
    bare: Sequence[Outcome]


def start_worker(settings: RunSettings, sources: Sources) -> Work:
    """Open the models that `settings` describe, and return what does a task with them."""
    classifier = sources.reopen_model(settings)
    lexicon = load_lexicon(sources.lexicon)
    if lexicon.name != settings.conditions.lexicon:
        raise InputError(f"A worker's copy of the lexicon {settings.conditions.lexicon} differs. Copy it again.")

    @cache
    def victim_for(defended: bool, noise: float) -> Victim:
        return sources.victim(classifier if defended else classifier.bare or classifier, noise)

    def work(task: Task) -> list[Outcome | Failure]:
        victim = victim_for(task.defended, task.noise)
        arena = arena_for(victim, settings, lexicon, sources.device)
        return list(Trial(arena, victim, task.suite, task.earlier, task.bare).run(task.items, task.clean))

    return work


def spread(pool: Pool, whole: Task) -> Iterator[Outcome | Failure]:
    """What one `Trial` would yield. A task's outcomes arrive together, so a lost worker leaves nothing half done."""
    workers = len(pool.actors)
    for results in pool.map(_parts(whole, workers), ordered=False):
        for result in results:
            yield result if isinstance(result, Failure) else replace(result, seconds=round(result.seconds / workers, 4))


def _parts(whole: Task, workers: int) -> Iterator[Task]:
    earlier = by_row(whole.earlier)
    bare = by_row(whole.bare)
    size = min(max(len(whole.items) // (TASKS_EACH * workers), FEWEST), BLOCK)
    for start in range(0, len(whole.items), size):
        items = whole.items[start : start + size]
        yield replace(
            whole,
            items=items,
            clean={item.row: whole.clean[item.row] for item in items},
            earlier=[outcome for item in items for outcome in earlier[item.row]],
            bare=[outcome for item in items for outcome in bare[item.row]],
        )
