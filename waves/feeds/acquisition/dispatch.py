"""Runs polls side by side, within a limit for all and one for each host."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import TypeVar

Outcome = TypeVar("Outcome")


class Dispatcher:
    """Hosts take turns, and a job that waits for its host holds no thread, so a slow host keeps no other waiting."""

    def __init__(self, limits: Callable[[], tuple[int, int]]) -> None:
        self._limits = limits
        self._lock = Lock()
        self._waiting: dict[str | None, deque[Callable[[], None]]] = {}
        self._load: Counter[str | None] = Counter()

    def run(self, jobs: Sequence[tuple[str | None, Callable[[], Outcome]]]) -> Iterator[Outcome]:
        """Start the jobs, each given with its host, if any. None may raise. Outcomes come as they are ready."""
        outcomes: SimpleQueue[Outcome] = SimpleQueue()

        def work(job: Callable[[], Outcome]) -> None:
            outcomes.put(job())

        with self._lock:
            for host, job in jobs:
                self._waiting.setdefault(host, deque()).append(partial(work, job))
            self._start()
        return (outcomes.get() for _ in jobs)

    def _start(self) -> None:
        in_all, per_host = self._limits()
        while self._load.total() < in_all:
            for host in self._waiting:
                if host is None or self._load[host] < per_host:
                    break
            else:
                return
            queue = self._waiting.pop(host)
            # A daemon, so that Ctrl-C does not wait for a slow server. A poll writes nothing.
            Thread(target=self._work, args=(host, queue.popleft()), name="poll", daemon=True).start()
            self._load[host] += 1
            if queue:
                self._waiting[host] = queue

    def _work(self, host: str | None, job: Callable[[], None]) -> None:
        job()
        with self._lock:
            self._load -= Counter([host])
            self._start()
