"""Work that goes on while its earlier results are used. Only a few results wait at a time, which bounds memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

AHEAD = 2  # with one, a thread is often left with nothing to do
WORKERS = 2  # more would only wait for the one thread that fills the sketches


def ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Make each item on another thread, while the caller works on an earlier one."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item


def in_parallel(function: Callable[[T], U], items: Iterator[T]) -> Iterator[U]:
    """Map a function over items, in their order."""
    coming: deque[Future[U]] = deque()
    with ThreadPoolExecutor(WORKERS) as workers:
        for item in ahead(items):
            coming.append(workers.submit(function, item))
            if len(coming) > WORKERS:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
