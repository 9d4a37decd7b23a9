"""Two bounded queues before the model thread: short requests share batches, and large ones are worked in slices."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from unswap.core import engine
from unswap.core.engine import Search
from unswap.core.text import Input, fields
from unswap.serving.model_thread import ModelThread

PLACE = 1000  # characters; a text takes one place in a queue, and one more for each of these
SHORT = 8  # places in the largest request that counts as short
SHORT_BATCH = 128  # places; more would only delay the first of them
LARGE_BATCH = 32  # places; a short request waits for at most one such batch

Task = Callable[[Sequence[Input]], Search[list[Any]]]  # gives one answer for each text


def count_places(texts: Sequence[Input]) -> int:
    return sum(1 + len(part) // PLACE for text in texts for part in fields(text).values())


@dataclass(eq=False)
class QueuedRequest:
    """A request, from when it is accepted until all its texts have an answer."""

    task: Task
    waiting: deque[Input]  # the texts that no batch has taken yet
    places: int  # of the texts that have no answer yet
    done: asyncio.Future[list[Any]]
    answers: list[Any] = field(default_factory=list)


@dataclass
class Slice:
    """The texts of one request that are in one batch."""

    request: QueuedRequest
    texts: list[Input]
    answers: list[Any] = field(default_factory=list)
    error: Exception | None = None

    def search(self) -> Search[None]:
        try:
            self.answers = yield from self.request.task(self.texts)
        except Exception as error:
            self.error = error


class Queue:
    """Its requests take turns, so one that is unfinished after a batch goes to the back."""

    def __init__(self, capacity: int, batch_places: int) -> None:
        self.capacity = capacity
        self.batch_places = batch_places
        self.requests: deque[QueuedRequest] = deque()

    @property
    def is_full(self) -> bool:
        """No request counts for more than half of the queue, so one request cannot fill it."""
        most = max(1, self.capacity // 2)
        return sum(min(request.places, most) for request in self.requests) >= self.capacity

    def next_batch(self) -> list[Slice]:
        """It has at least one text, however long."""
        batch = []
        taken = 0
        for request in self.requests:
            texts = []
            while request.waiting:
                places = count_places([request.waiting[0]])
                if taken and taken + places > self.batch_places:
                    break
                texts.append(request.waiting.popleft())
                taken += places
            if texts:
                batch.append(Slice(request, texts))
            if request.waiting:
                break
        return batch

    def record(self, part: Slice) -> None:
        request = part.request
        if request.done.done():  # its client has gone
            return
        self.requests.remove(request)
        request.answers += part.answers
        request.places -= count_places(part.texts)
        if part.error:
            request.done.set_exception(part.error)
        elif request.waiting:
            self.requests.append(request)
        else:
            request.done.set_result(request.answers)


class Batcher:
    """Used from one event loop. `on_batch` is told how many requests each batch has."""

    def __init__(self, thread: ModelThread, capacity: int, on_batch: Callable[[int], None]) -> None:
        self.thread = thread
        self.on_batch = on_batch
        self.short = Queue(capacity, SHORT_BATCH)
        self.large = Queue(capacity, LARGE_BATCH)
        self._draining: asyncio.Task[None] | None = None

    def places_taken(self) -> int:
        return sum(request.places for request in self.short.requests + self.large.requests)

    def queue_for(self, texts: Sequence[Input]) -> Queue:
        return self.short if count_places(texts) <= SHORT else self.large

    async def submit(self, task: Task, texts: Sequence[Input]) -> list[Any]:
        """Each text's answer, or the error that this request alone raised. Cancel it to drop the work that is left."""
        request = QueuedRequest(task, deque(texts), count_places(texts), asyncio.get_running_loop().create_future())
        queue = self.queue_for(texts)
        queue.requests.append(request)
        if not self._draining or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        try:
            return await request.done
        finally:
            with suppress(ValueError):  # only a cancelled request is still there
                queue.requests.remove(request)

    async def _drain(self) -> None:
        while self.short.requests or self.large.requests:
            for queue in (self.short, self.large):
                await self._run_batch(queue)
                await asyncio.sleep(0)  # cancelled requests leave, even if there was nothing to run

    async def _run_batch(self, queue: Queue) -> None:
        batch = queue.next_batch()
        if not batch:
            return
        self.on_batch(len(batch))
        characters = sum(len("".join(fields(text).values())) for part in batch for text in part.texts)
        await asyncio.wrap_future(self.thread.submit(partial(_answer, batch), characters))
        for part in batch:
            queue.record(part)


def _answer(batch: list[Slice]) -> None:
    list(engine.run(part.search() for part in batch))
