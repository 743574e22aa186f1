"""Runs one batch through the graph, choosing at each step whose queue to serve (RoSeS §3).

A window must be complete before a join reads it, or results would depend on the order of work. So windows and joins
gather their items, and those of a stage start only when all else has drained. Otherwise the strategy alone decides.
"""

from collections import defaultdict
from collections.abc import Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from heapq import heappop, heappush
from itertools import count
from threading import Condition
from typing import Literal

from waves.feeds.evaluation.messages import Message
from waves.feeds.evaluation.operators import Delivery, Operator

Strategy = Literal["fullest", "oldest"]

MOST_THREADS = 64
QUANTUM = 64
"""The most items that an operator takes in one turn, unless it gathers."""

Deliveries = Mapping[Operator, list[Message]]


class Scheduler:
    """For one batch. Operators outside `allowed`, if it is given, receive nothing."""

    def __init__(self, strategy: Strategy, allowed: Container[Operator] | None = None) -> None:
        self._is_oldest_first = strategy == "oldest"
        self._allowed = allowed
        self._queues: dict[Operator, list[Message]] = {}
        """Each is a heap."""
        self._gathered: defaultdict[int, dict[Operator, list[Message]]] = defaultdict(lambda: defaultdict(list))
        """By stage."""
        self._given: defaultdict[Operator, set[Message]] = defaultdict(set)
        self._agenda: list[tuple[int, int, Operator]] = []
        self._tickets = count()
        self._latest: dict[Operator, int] = {}
        self._running: set[Operator] = set()
        self._published: defaultdict[str, list[Message]] = defaultdict(list)
        self._turnstile = Condition()
        self._has_failed = False

    def run(self, arrivals: Deliveries, threads: int) -> Mapping[str, list[Message]]:
        """What reached each publication."""
        self._open(arrivals)
        if threads == 1:
            while turn := self._take():
                self._finish(turn[0], self._serve(*turn))
        else:
            with ThreadPoolExecutor(threads, "feeds") as pool:
                for worker in [pool.submit(self._work) for _ in range(threads)]:
                    worker.result()
        return self._published

    def _work(self) -> None:
        try:
            while turn := self._wait():
                served = self._serve(*turn)
                with self._turnstile:
                    self._finish(turn[0], served)
        except BaseException:
            self._has_failed = True
            raise
        finally:
            with self._turnstile:
                self._turnstile.notify_all()

    def _wait(self) -> tuple[Operator, list[Message]] | None:
        with self._turnstile:
            while not self._has_failed:
                if turn := self._take():
                    # Each worker that finds a turn wakes one more, so none sleeps while there is work.
                    self._turnstile.notify()
                    return turn
                if not self._running:
                    break
                self._turnstile.wait()
        return None

    def _open(self, queues: Deliveries) -> None:
        for operator, messages in queues.items():
            messages.sort()
            self._queues[operator] = messages
            self._book(operator)

    def _take(self) -> tuple[Operator, list[Message]] | None:
        while self._agenda or (self._gathered and not self._running):
            if not self._agenda:
                self._open(self._gathered.pop(min(self._gathered)))
            _, ticket, operator = heappop(self._agenda)
            if self._latest[operator] != ticket or operator in self._running:
                continue
            self._running.add(operator)
            queue = self._queues[operator]
            if len(queue) <= QUANTUM or operator.is_gathering:
                return operator, self._queues.pop(operator)
            return operator, [heappop(queue) for _ in range(QUANTUM)]
        return None

    def _serve(self, operator: Operator, messages: list[Message]) -> tuple[list[Message], list[Delivery]]:
        """No two threads serve one operator at once, so this needs no lock."""
        passed = operator.process(messages)
        return passed, operator.route(passed, self._allowed) if passed else []

    def _finish(self, operator: Operator, served: tuple[list[Message], list[Delivery]]) -> None:
        passed, deliveries = served
        self._running.remove(operator)
        if operator in self._queues:
            self._book(operator)
        operator.passed += len(passed)
        published = self._published
        for name in operator.publications if passed else ():
            published[name] += passed
        for reader, message in deliveries:
            if reader.is_gathering:
                self._gathered[reader.stage][reader].append(message)
            elif reader.fan_out:
                self._enqueue(reader, message)
            else:
                reader.passed += 1
                for name in reader.publications:
                    published[name].append(message)
        if not operator.is_gathering:
            for message in passed:
                message.queued -= 1
                if not message.queued:
                    message.fields.shed()

    def _enqueue(self, operator: Operator, message: Message) -> None:
        if operator.may_repeat:
            # Paths that part and meet again would otherwise double the work at each meeting.
            if message in self._given[operator]:
                return
            self._given[operator].add(message)
        message.queued += 1
        heappush(self._queues.setdefault(operator, []), message)
        self._book(operator)

    def _book(self, operator: Operator) -> None:
        """An operator's earlier entries stay in the agenda, and are passed over."""
        queue = self._queues[operator]
        ticket = self._latest[operator] = next(self._tickets)
        heappush(self._agenda, (queue[0].rank if self._is_oldest_first else -len(queue), ticket, operator))
