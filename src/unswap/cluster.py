"""Spread tasks over Ray actors, each with its own copy of the models. Ray does the scheduling and the retries."""

import logging
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from math import ceil
from typing import Any
from unittest.mock import patch

from unswap.errors import InputError, RunError

LOCAL = "local"
RESTARTS = 3  # of one actor, so that a task that always kills it ends the job
WORKER_MEMORY = 2.5e9  # bytes: a BERT-base victim, a masked LM and a sentence encoder
_TOKEN = secrets.token_hex(32)  # one for the process, as Ray reads it only once

Build = Callable[[], Callable[[Any], Any]]  # runs once in each actor, and returns what does a task


class Pool:
    def __init__(self, actors: list[Any]) -> None:
        self.actors = actors

    def map(self, tasks: Iterable[Any], *, ordered: bool) -> Iterator[Any]:
        """Each task's result, exactly once. Tasks are drawn only as actors come free, so a stream stays a stream."""
        from ray.util import ActorPool

        # In order, an actor that finishes early would wait its turn, so each has a second task in hand.
        pool = ActorPool(self.actors * (1 + ordered))
        result = pool.get_next if ordered else pool.get_next_unordered
        for task in tasks:
            finished = [] if pool.has_free() else [_checked(result)]
            pool.submit(lambda actor, own: actor.do.remote(own), task)
            yield from finished
        while pool.has_next():
            yield _checked(result)


class UnswapWorker:
    def __init__(self, build: Build, threads: int) -> None:
        self.build, self.threads = build, threads
        self.work: Callable[[Any], Any] | None = None

    def do(self, task: Any) -> Any:
        if self.work is None:  # not in __init__, where Ray would report a missing model as a dead actor
            import torch

            torch.set_num_threads(self.threads)
            self.work = self.build()
        return self.work(task)


@contextmanager
def workers(address: str | None, build: Build, *, count: int | None, device: str | None) -> Iterator[Pool | None]:
    """`address` is LOCAL for a private Ray on this machine, and None for no pool. A running Ray is used and left up."""
    if count is not None and (count < 1 or not address):
        raise InputError("--workers must be at least 1, and needs --ray.")
    if not address:
        yield None
        return
    if device not in (None, "auto", "cpu", "cuda"):
        raise InputError(f"Ray gives each worker its own GPU, so the device is cpu or cuda, not {device}.")
    with ExitStack() as stack:
        ray = _connect(address, stack)
        count, cores, gpus = _shares([n["Resources"] for n in ray.nodes() if n["Alive"]], count, device != "cpu")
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


def _connect(address: str, stack: ExitStack) -> Any:
    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == LOCAL:
        # Ray runs any code that reaches its ports. The first name is its switch for loopback, on Linux too.
        settings |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token"}
        settings["RAY_AUTH_TOKEN"] = os.environ.get("RAY_AUTH_TOKEN") or _TOKEN
    stack.enter_context(environment := ExitStack())
    environment.enter_context(patch.dict(os.environ, settings))
    try:
        import ray
    except ImportError:
        raise InputError("--ray needs unswap's 'ray' extra.") from None
    if ray.is_initialized():
        environment.close()
        return ray
    if address == LOCAL and ray.util.get_node_ip_address() not in ("127.0.0.1", "::1"):
        raise InputError("Ray was imported before unswap could confine it to loopback. Call ray.init() yourself first.")
    options: dict[str, Any] = {"include_dashboard": False} if address == LOCAL else {}
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot reach Ray at {address}: {str(error).splitlines()[0]}") from error
    stack.callback(ray.shutdown)
    return ray


def _checked(result: Callable[[], Any]) -> Any:
    from ray.exceptions import RayError, RayTaskError

    try:
        return result()
    except RayError as error:
        if isinstance(error, RayTaskError) and isinstance(error.cause, InputError | RunError):
            raise error.cause from None
        raise RunError(f"A Ray worker failed: {str(error).strip().splitlines()[-1]}") from error
