"""Advance many searches at once and merge what they ask for into shared batches. It knows nothing of tensors."""

from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from unswap.errors import InputError

T = TypeVar("T")
Service = Callable[[Any], Any]  # a list of items to one answer for each


class Request(NamedTuple):
    service: Service
    items: Sequence[Hashable]


Search = Generator[Request, Sequence[Any], T]


class ServiceError(Exception):
    """Raised inside the one search whose request made a service raise."""


def run(searches: Iterable[Search[T]], *, width: int = 512, backlog: int = 1024) -> Iterator[T]:
    """Yield each search's result as it finishes.

    New searches start while fewer than `width` are in flight and fewer than `backlog` items are waiting: enough to
    fill every batch, and few enough that results arrive steadily and memory does not grow with their number.
    """
    waiting = iter(searches)
    answered: list[tuple[Search[T], Any]] = []
    while True:
        asking: list[tuple[Search[T], Request]] = []
        items = 0
        while True:
            if answered:
                search, answer = answered.pop()
            elif len(asking) < width and items < backlog and (fresh := next(waiting, None)):
                search, answer = fresh, None
            else:
                break
            try:
                request = search.throw(answer) if isinstance(answer, ServiceError) else search.send(answer)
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
            answered += zip([search for search, _ in group], _answer([request for _, request in group]))


def _answer(requests: list[Request]) -> list[Any]:
    """One call for all of the requests. If it raises, halve them until the one at fault is alone."""
    distinct = list(dict.fromkeys(item for request in requests for item in request.items))
    try:
        answers = dict(zip(distinct, requests[0].service(distinct) if distinct else [], strict=True))
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if len(requests) == 1:
            return [ServiceError(f"{type(error).__name__}: {error}")]
        return _answer(requests[: len(requests) // 2]) + _answer(requests[len(requests) // 2 :])
    return [[answers[item] for item in request.items] for request in requests]


def remembered(service: Service, items: Sequence[Hashable], memory: dict[Any, Any]) -> Search[list[Any]]:
    """Ask only for the items that `memory` lacks."""
    missing = [item for item in items if item not in memory]
    if missing:
        memory.update(zip(missing, (yield Request(service, missing))))
    return [memory[item] for item in items]
