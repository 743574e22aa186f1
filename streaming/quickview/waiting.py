"""How a part waits: through any outage, saying now and then for what, until it is told to stop."""

import logging
import time
from collections.abc import Callable
from threading import Event
from typing import TypeVar

from kafka.errors import AuthorizationError, KafkaError, MessageSizeTooLargeError

log = logging.getLogger(__name__)

T = TypeVar("T")
PATIENCE_S = 30.0


class Stopped(Exception):
    """The part was told to stop before the end of the pass."""


class Wait:
    def __init__(self, stop: Event) -> None:
        self._stop = stop
        self._due = time.monotonic() + PATIENCE_S

    def go_on(self, reason: str, pause_s: float = 0) -> None:
        """Raises Stopped if it must not."""
        if self._stop.wait(pause_s):
            raise Stopped
        if time.monotonic() >= self._due:
            log.warning("Still waiting for %s.", reason)
            self._due = time.monotonic() + PATIENCE_S


def despite_outages(attempt: Callable[[], T], stop: Event) -> T:
    wait = Wait(stop)
    while True:
        try:
            return attempt()
        except KafkaError as error:
            if is_refusal(error):
                raise
            wait.go_on(f"Kafka ({error})", 0.5)


def is_refusal(error: BaseException) -> bool:
    """Waiting would not help."""
    return isinstance(error, AuthorizationError | MessageSizeTooLargeError)
