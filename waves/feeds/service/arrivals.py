"""The polls under way. One whose items are joined waits for the polls that would fill the join's window."""

from collections.abc import Iterable, Iterator
from functools import partial
from queue import SimpleQueue

from waves.background import in_background
from waves.feeds.acquisition import Acquisition, Poll, SourceSpec
from waves.feeds.service.resolve import Keys


class Arrivals:
    def __init__(self, acquisition: Acquisition) -> None:
        self.joins: set[tuple[Keys, Keys]] = set()
        self._acquisition = acquisition
        self._finished: SimpleQueue[Poll] = SimpleQueue()
        self._under_way: set[str] = set()
        self._waiting: dict[str, tuple[Poll, set[str]]] = {}

    @property
    def pending(self) -> set[str]:
        return self._under_way | self._waiting.keys()

    def start(self, specs: Iterable[SourceSpec]) -> None:
        """Those that are not already pending."""
        pending = self.pending
        if new := {spec.key: spec for spec in specs if spec.key not in pending}:
            self._under_way.update(new)
            in_background(partial(self._gather, self._acquisition.poll(new.values())))

    def _gather(self, polls: Iterator[Poll]) -> None:
        for poll in polls:
            self._finished.put(poll)

    def take(self) -> list[Poll]:
        """Each waits only for what had begun when it came, so a busy window cannot hold it for ever."""
        while not self._finished.empty():
            poll = self._finished.get()
            key = poll.spec.key
            windows = frozenset().union(*(window for stream, window in self.joins if key in stream))
            self._waiting[key] = poll, self.pending & windows if windows else set()
            self._under_way.discard(key)
        blocked = set(self._under_way)
        while more := {key for key, (_, awaited) in self._waiting.items() if awaited & blocked} - blocked:
            blocked |= more
        ready = [self._waiting.pop(key)[0] for key in sorted(self._waiting.keys() - blocked)]
        for _, awaited in self._waiting.values():
            awaited &= blocked
        return ready
