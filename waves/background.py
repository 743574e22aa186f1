"""Work that cannot be interrupted, and that its caller may stop waiting for."""

from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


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
