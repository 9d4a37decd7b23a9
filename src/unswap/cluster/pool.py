"""Spread tasks over Ray actors, each with its own copy of the models. Ray does the scheduling and the retries."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from math import ceil
from typing import Any

from unswap.cluster.start import connected
from unswap.errors import InputError, RunError

RESTARTS = 3  # of one actor, so that a task that always kills it ends the job
WORKER_MEMORY = 2.5e9  # bytes: a BERT-base victim, a masked LM and a sentence encoder

Work = Callable[[Any], Any]  # does one task
Build = Callable[[], Work]  # runs once in each actor


class Pool:
    def __init__(self, actors: list[Any]) -> None:
        self.actors = actors

    def map(self, tasks: Iterable[Any], *, ordered: bool) -> Iterator[Any]:
        """Each task's result, exactly once. Tasks are drawn only as actors come free, so a stream stays a stream."""
        from ray.util import ActorPool

        # In order, an actor that finishes early would wait its turn, so each has a second task in hand.
        pool = ActorPool(self.actors * 2 if ordered else self.actors)
        result = pool.get_next if ordered else pool.get_next_unordered
        for task in tasks:
            finished = [] if pool.has_free() else [_checked(result)]
            pool.submit(lambda actor, own: actor.do.remote(own), task)
            yield from finished
        while pool.has_next():
            yield _checked(result)


class UnswapWorker:
    def __init__(self, build: Build, threads: int) -> None:
        self.build = build
        self.threads = threads
        self.work: Work | None = None

    def do(self, task: Any) -> Any:
        if self.work is None:  # not in __init__, where Ray would report a missing model as a dead actor
            import torch

            torch.set_num_threads(self.threads)
            self.work = self.build()
        return self.work(task)


@contextmanager
def workers(address: str | None, build: Build, *, count: int | None, device: str | None) -> Iterator[Pool | None]:
    """`address` is LOCAL for a private Ray on this machine, and None for no pool.

    A private Ray's workers download nothing, so load the models once before.
    """
    if count is not None and (count < 1 or not address):
        raise InputError("--workers must be at least 1, and needs --ray.")
    if not address:
        yield None
        return
    if device not in (None, "auto", "cpu", "cuda"):
        raise InputError(f"Ray gives each worker its own GPU, so the device is cpu or cuda, not {device}.")
    with ExitStack() as stack:
        ray = stack.enter_context(connected(address))
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        count, cores, gpus = _shares(nodes, count, use_gpus=device != "cpu" and _can_use_gpus())
        kind = ray.remote(num_cpus=cores, num_gpus=gpus, max_restarts=RESTARTS, max_task_retries=RESTARTS)(UnswapWorker)
        actors = [kind.remote(build, max(cores, 1)) for _ in range(count)]
        for actor in actors:
            stack.callback(ray.kill, actor)
        yield Pool(actors)


def _shares(nodes: list[dict[str, float]], count: int | None, use_gpus: bool) -> tuple[int, int, int]:
    """How many workers there are, and the cores and GPUs of each."""
    unit = "GPU" if use_gpus and any(node.get("GPU") for node in nodes) else "CPU"
    nodes = [node for node in nodes if node.get(unit)]
    most = int(sum(node[unit] for node in nodes))
    if not most or (count or 0) > most:
        raise InputError(f"Ray has {most} {unit}s, which is too few for {count or 1} workers.")
    if unit == "GPU":
        return count or most, min(int(node.get("CPU", 0) // node["GPU"]) for node in nodes), 1

    def fitting(cores: int) -> int:
        return sum(int(node["CPU"] // cores) for node in nodes)

    if count:
        return count, max(cores for cores in range(1, most + 1) if fitting(cores) >= count), 0
    # Workers of one core each are the fastest, if memory holds that many.
    cores = max(ceil(node["CPU"] / max(node.get("memory", 0) // WORKER_MEMORY, 1)) for node in nodes)
    return fitting(cores), cores, 0


def _can_use_gpus() -> bool:
    """Ray also counts GPUs that this build of torch cannot run on, such as a Mac's."""
    import torch

    return torch.backends.cuda.is_built()


def _checked(result: Callable[[], Any]) -> Any:
    from ray.exceptions import RayError, RayTaskError

    try:
        return result()
    except RayError as error:
        if isinstance(error, RayTaskError) and isinstance(error.cause, InputError | RunError):
            raise error.cause from None
        raise RunError(f"A Ray worker failed: {str(error).strip().splitlines()[-1]}") from error
