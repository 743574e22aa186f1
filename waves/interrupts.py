"""Turns Ctrl-C and SIGTERM into calls, so that a program stops between two steps and not within one."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread, current_thread, main_thread
from types import FrameType


@contextmanager
def on_interrupt(act: Callable[[int], object], chained: bool = False) -> Iterator[None]:
    """`act` is given the signal's number. If `chained`, the handler that was there is called too."""
    numbers = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    before = {int(number): signal.getsignal(number) for number in numbers}

    def handle(number: int, frame: FrameType | None) -> None:
        act(number)
        if chained and callable(earlier := before[number]):
            earlier(number, frame)

    for number in before:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def stop_on_interrupt(stop: Event | None = None) -> Iterator[Event]:
    stop = stop or Event()
    # From a thread, since the handler may have interrupted this one inside the event's own lock.
    with on_interrupt(lambda _: Thread(target=stop.set).start()):
        yield stop
