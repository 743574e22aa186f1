"""Work in other threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
_THREADS = 2


def ahead(tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
    """Each task's result, in order, with the next few already under way. Arrow and numpy let threads run together."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[T]] = deque()
        for task in tasks:
            pending.append(pool.submit(task))
            if len(pending) > _THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this future can be cancelled while it runs, and its thread does not delay the exit."""
    future: Future[T] = Future()

    def run() -> None:
        with suppress(InvalidStateError):
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future
