"""Drains an outbox. Each channel has a thread and a lock of its own, so none waits for another and none is doubled.

A message is marked as sent after its server has taken it. A crash between the two repeats it, under the same uid.
"""

import hashlib
import logging
import sqlite3
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Protocol

from filelock import FileLock, Timeout

from waves import clock
from waves.delivery.outbox import Message, Outbox, open_outbox, outbox_path
from waves.errors import WavesError
from waves.text import printable

log = logging.getLogger(__name__)

FEEDS = "feeds "
"""How the names of the feeds' channels begin. They share a site's outbox, but have settings and couriers apart."""

_SECONDS_FOR_A_LOCK = 30
_SECONDS_OF_REST = 15
_LONGEST_ERROR = 400


class Rejected(WavesError):
    """This message will never be taken."""


class Deferred(WavesError):
    """This message may be taken later, and others may be now."""

    def __init__(self, cause: str, wait: int = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Unreachable(WavesError):
    """The channel takes no message for now: its server is down, or refuses us."""


class Unequipped(WavesError):
    """This process lacks a secret or a setting. Another may have it, so the channel's messages stay due."""


class Channel(Protocol):
    def send(self, message: Message, body: bytes) -> None:
        """Return once the other side has it, within a bounded time. Or raise one of the errors above."""


class Courier:
    def __init__(self, folder: Path, for_feeds: bool = False) -> None:
        self._folder = folder
        self._for_feeds = for_feeds
        self._threads: dict[str, Thread] = {}
        self._resting: dict[str, float] = {}
        self._stop = Event()

    def start(self, channels: Mapping[str, Channel]) -> None:
        """Begin to send what is due, on each channel that is not already at it."""
        if not outbox_path(self._folder).exists():
            return
        with open_outbox(self._folder) as outbox:
            due = [name for name in outbox.due_channels() if name.startswith(FEEDS) == self._for_feeds]
        for name in (name for name in due if self._resting.get(name, 0) <= time.monotonic()):
            if name not in self._threads or not self._threads[name].is_alive():
                self._threads[name] = Thread(target=self._drain, args=(name, channels.get(name)), daemon=True)
                self._threads[name].start()

    def wait(self, seconds: float | None = None) -> None:
        started = time.monotonic()
        for thread in self._threads.values():
            thread.join(seconds and max(0, seconds - (time.monotonic() - started)))

    def stop(self, seconds: float) -> None:
        """Begin no other message, and give those under way some time."""
        self._stop.set()
        self.wait(seconds)

    def _drain(self, name: str, channel: Channel | None) -> None:
        # The system releases the lock when its process dies, so no message stays claimed.
        lock = self._folder / "outbox.locks" / hashlib.sha256(name.encode()).hexdigest()[:16]
        try:
            with suppress(Timeout), FileLock(lock, _SECONDS_FOR_A_LOCK), open_outbox(self._folder) as outbox:
                self._send_all(outbox, outbox.turn_of(name), channel)
                outbox.prune()
        except (WavesError, OSError, sqlite3.Error) as error:
            log.warning("The outbox cannot be used: %s", error)
            self._stop.wait(1)

    def _send_all(self, outbox: Outbox, messages: list[Message], channel: Channel | None) -> None:
        for position, message in enumerate(messages):
            if self._stop.is_set():
                return
            try:
                _send(channel, message, outbox.body(message))
            except Rejected as error:
                outbox.settle(message, _line(error))
                log.warning("Message %d to %s has failed: %s", message.id, message.label, _line(error))
            except Deferred as error:
                outbox.put_off(message, _line(error), at_least=error.wait)
                _tell_once(message, _line(error))
            except Unreachable as error:
                with outbox.transaction():
                    for each in (each for each in messages[position:] if each.due_at <= clock.now()):
                        outbox.put_off(each, _line(error), is_stalled=True)
                _tell_once(message, _line(error))
                return
            except Unequipped as error:
                with outbox.transaction():
                    for each in messages[position:]:
                        outbox.leave(each, _line(error))
                _tell_once(message, _line(error))
                self._resting[message.channel] = time.monotonic() + _SECONDS_OF_REST
                return
            else:
                outbox.settle(message)
                log.info("Sent message %d (%s) to %s", message.id, message.topic, message.label)


def drain(folder: Path, channels: Mapping[str, Channel]) -> None:
    """Try once each message that is due."""
    courier = Courier(folder)
    courier.start(channels)
    courier.wait()


def _send(channel: Channel | None, message: Message, body: bytes) -> None:
    if channel is None:
        raise Unequipped("its address or its server is no longer in the settings.")
    try:
        channel.send(message, body)
    except (Rejected, Deferred, Unreachable, Unequipped):
        raise
    except Exception as error:
        log.exception("Message %d could not be sent", message.id)
        raise Deferred(f"{type(error).__name__}: {error}") from error


def _line(error: Exception) -> str:
    """It quotes another machine, and goes to terminals."""
    return printable(str(error)[:_LONGEST_ERROR])


def _tell_once(message: Message, error: str) -> None:
    if error != message.error:
        log.warning("Message %d to %s waits in the outbox: %s", message.id, message.label, error)
