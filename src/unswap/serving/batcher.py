"""A bounded queue before one model thread. Whatever is waiting when the thread comes free shares its next batch."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from unswap import engine
from unswap.engine import Search

BATCH = 128  # places; more would only delay the first of them


class Job(NamedTuple):
    search: Search[Any]
    places: int
    answer: asyncio.Future[Any]


class Batcher:
    """Used from one event loop. `on_batch` is told how many requests each batch has."""

    def __init__(self, capacity: int, on_batch: Callable[[int], None]) -> None:
        self.capacity, self.on_batch, self.taken = capacity, on_batch, 0
        self.thread = ThreadPoolExecutor(1, "model")
        self._waiting: deque[Job] = deque()
        self._draining: asyncio.Task[None] | None = None

    @property
    def is_full(self) -> bool:
        """Any request gets in while a place is left, or small ones would starve the large."""
        return self.taken >= self.capacity

    async def submit(self, search: Search[Any], places: int) -> Any:
        """The search's result, or the error that it alone raised."""
        job = Job(search, places, asyncio.get_running_loop().create_future())
        self.taken += places
        self._waiting.append(job)
        if not self._draining or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await job.answer

    async def _drain(self) -> None:
        while self._waiting:
            jobs = [self._waiting.popleft()]
            places = jobs[0].places
            while self._waiting and places + self._waiting[0].places <= BATCH:
                jobs.append(self._waiting.popleft())
                places += jobs[-1].places
            self.on_batch(len(jobs))
            searches = engine.run(_caught(job) for job in jobs)
            for job, result in await asyncio.get_running_loop().run_in_executor(self.thread, list, searches):
                if not job.answer.done():
                    (job.answer.set_exception if isinstance(result, Exception) else job.answer.set_result)(result)
            self.taken -= places


def _caught(job: Job) -> Search[tuple[Job, Any]]:
    try:
        return job, (yield from job.search)
    except Exception as error:
        return job, error


def contained(service: engine.Service) -> engine.Service:
    """The engine lets some errors end a whole run. Here each must fail one request, and quote none of its text."""

    def answer(items: Any) -> Any:
        try:
            return service(items)
        except Exception as error:
            raise RuntimeError(type(error).__name__) from None

    return answer
