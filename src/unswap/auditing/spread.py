"""Run a trial on a pool of workers, a few examples to a task."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from unswap.attacks.arena import Arena
from unswap.auditing.suite import Suite
from unswap.auditing.trial import BLOCK, Item, Prediction, Trial
from unswap.cluster import Pool
from unswap.errors import InputError
from unswap.lexicon.read import load_lexicon
from unswap.models.averaged import Averaged
from unswap.models.load import load
from unswap.outcome import Outcome
from unswap.repairs.defended import Defended
from unswap.repairs.repair import Repair

TASKS_EACH = 12  # so that the last task is a small part of a worker's time
FEWEST = 4  # examples in a task, to fill its batches


@dataclass(frozen=True)
class Task:
    defended: bool
    suite: Suite
    items: Sequence[Item]
    clean: Mapping[int, Prediction]
    earlier: Sequence[Outcome]
    bare: Sequence[Outcome]


@dataclass(frozen=True)
class Recipe:
    """How a worker makes the arena, as models are too large to send."""

    model: Any
    loading: dict[str, Any]
    noise: float | None
    revision: str | None
    repair: Repair | None
    lexicon: Any
    settings: dict[str, Any]  # the arena's other fields

    def __call__(self) -> Callable[[Task], list[Outcome]]:
        bare = load(self.model, **self.loading)
        bare = Averaged(bare, self.noise) if self.noise else bare
        if bare.describe().revision != self.revision:
            raise InputError(f"A worker's copy of {bare.describe().model} has other weights. Copy it again.")
        return partial(self._work, Arena(classifier=bare, lexicon=load_lexicon(self.lexicon), **self.settings))

    def _work(self, arena: Arena, task: Task) -> list[Outcome]:
        if task.defended and self.repair:
            arena = replace(arena, classifier=Defended(arena.classifier, self.repair))
        return list(Trial(arena, task.suite, task.earlier, task.bare).run(task.items, task.clean))


def spread(pool: Pool, whole: Task) -> Iterator[Outcome]:
    """What one `Trial` would yield. A task's outcomes arrive together, so a lost worker leaves nothing half done."""
    earlier, bare = (defaultdict[int, list[Outcome]](list) for _ in range(2))
    for table, outcomes in (earlier, whole.earlier), (bare, whole.bare):
        for outcome in outcomes:
            table[outcome.row].append(outcome)

    def tasks() -> Iterator[Task]:
        size = min(max(len(whole.items) // (TASKS_EACH * len(pool.actors)), FEWEST), BLOCK)
        for items in (whole.items[start : start + size] for start in range(0, len(whole.items), size)):
            own = [[outcome for item in items for outcome in table[item.row]] for table in (earlier, bare)]
            yield Task(whole.defended, whole.suite, items, {i.row: whole.clean[i.row] for i in items}, *own)

    for outcomes in pool.map(tasks(), ordered=False):
        yield from (replace(outcome, seconds=round(outcome.seconds / len(pool.actors), 4)) for outcome in outcomes)
