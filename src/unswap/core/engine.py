"""Advance many searches at once and merge what they ask for into shared batches. It knows nothing of tensors."""

from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from unswap.errors import InputError, RunError

BACKLOG = 1024

T = TypeVar("T")
Service = Callable[[Any], Any]  # a list of items to one answer for each


class Request(NamedTuple):
    service: Service
    items: Sequence[Hashable]


Search = Generator[Request, Sequence[Any], T]


class ServiceError(Exception):
    """Raised inside the one search whose request made a service raise."""


FATAL = (InputError, RunError, MemoryError)  # no text is to blame for these, so they end the run


def call(requests: list[Request]) -> list[Any]:
    """One call of their service for all of the requests, with each distinct item once."""
    distinct = list(dict.fromkeys(item for request in requests for item in request.items))
    answers = dict(zip(distinct, requests[0].service(distinct) if distinct else [], strict=True))
    return [[answers[item] for item in request.items] for request in requests]


def answer_together(requests: list[Request]) -> list[Any]:
    """If the call raises, halve the requests until the one at fault is alone."""
    try:
        return call(requests)
    except FATAL:
        raise
    except Exception as error:
        if len(requests) == 1:
            return [ServiceError(summary_of(error))]
        half = len(requests) // 2
        return answer_together(requests[:half]) + answer_together(requests[half:])


def summary_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def run(
    searches: Iterable[Search[T]],
    *,
    width: int = 512,
    answer: Callable[[list[Request]], list[Any]] = answer_together,
) -> Iterator[T]:
    """Yield each search's result as it finishes.

    New searches start while fewer than `width` are in flight and fewer than BACKLOG items are waiting: enough to
    fill every batch, and few enough that results arrive steadily and memory does not grow with their number.
    """
    waiting = iter(searches)
    answered: list[tuple[Search[T], Any]] = []
    while True:
        asking: list[tuple[Search[T], Request]] = []
        items = 0
        while True:
            if answered:
                search, reply = answered.pop()
            elif len(asking) < width and items < BACKLOG and (fresh := next(waiting, None)):
                search, reply = fresh, None
            else:
                break
            try:
                request = search.throw(reply) if isinstance(reply, ServiceError) else search.send(reply)
            except StopIteration as finished:
                yield finished.value
            else:
                asking.append((search, request))
                items += len(request.items)
        if not asking:
            return
        groups = defaultdict(list)
        for search, request in asking:
            groups[request.service].append((search, request))
        for group in groups.values():
            answered += zip([search for search, _ in group], answer([request for _, request in group]))


def remembered(service: Service, items: Sequence[Hashable], memory: dict[Any, Any]) -> Search[list[Any]]:
    """Ask only for the items that `memory` lacks."""
    missing = [item for item in items if item not in memory]
    if missing:
        memory.update(zip(missing, (yield Request(service, missing))))
    return [memory[item] for item in items]
