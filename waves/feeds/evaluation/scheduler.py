"""Runs one batch through the graph, choosing at each step whose queue to serve (RoSeS §3).

A window must be complete before a join reads it, or results would depend on the order of work. So operators have
stages, and one starts only when those before it have drained. Within a stage, the strategy alone decides.
"""

from collections import defaultdict
from collections.abc import Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from heapq import heappop, heappush
from itertools import count
from threading import Condition
from typing import Literal

from waves.feeds.evaluation.messages import Message
from waves.feeds.evaluation.operators import Operator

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
        self._queues: dict[Operator, list[tuple[int, int, Message]]] = {}
        self._given: defaultdict[Operator, set[Message]] = defaultdict(set)
        self._agenda: list[tuple[int, int, int, Operator]] = []
        self._tickets = count()
        self._latest: dict[Operator, int] = {}
        self._running: set[Operator] = set()
        self._stage = 0
        self._published: defaultdict[str, list[Message]] = defaultdict(list)
        self._turnstile = Condition()
        self._has_failed = False

    def run(self, arrivals: Deliveries, threads: int) -> Mapping[str, list[Message]]:
        """What reached each publication."""
        self._enqueue(arrivals)
        if threads == 1:
            while turn := self._take():
                self._finish(turn[0], *self._serve(*turn))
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
                    self._finish(turn[0], *served)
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

    def _take(self) -> tuple[Operator, list[Message]] | None:
        while self._agenda:
            stage, _, ticket, operator = self._agenda[0]
            if self._running and stage > self._stage:
                return None
            heappop(self._agenda)
            if self._latest[operator] != ticket or operator in self._running:
                continue
            self._stage = stage
            self._running.add(operator)
            queue = self._queues[operator]
            if operator.is_gathering or len(queue) <= QUANTUM:
                return operator, [entry[2] for entry in self._queues.pop(operator)]
            return operator, [heappop(queue)[2] for _ in range(QUANTUM)]
        return None

    def _serve(self, operator: Operator, messages: list[Message]) -> tuple[list[Message], Deliveries]:
        """No two threads serve one operator at once, so this needs no lock."""
        passed = operator.process(messages)
        return passed, operator.route(passed, self._allowed)

    def _finish(self, operator: Operator, passed: list[Message], deliveries: Deliveries) -> None:
        self._running.remove(operator)
        if operator in self._queues:
            self._book(operator)
        if passed:
            self._publish(operator, passed)
            self._enqueue(deliveries)

    def _publish(self, operator: Operator, messages: list[Message]) -> None:
        operator.passed += len(messages)
        for name in operator.publications:
            self._published[name] += messages

    def _enqueue(self, deliveries: Deliveries) -> None:
        for operator, messages in deliveries.items():
            if not operator.has_work:
                self._publish(operator, messages)
                continue
            # Paths that part and meet again would otherwise double the work at each meeting.
            given = self._given[operator]
            if fresh := [message for message in messages if message not in given]:
                given.update(fresh)
                queue = self._queues.setdefault(operator, [])
                for message in fresh:
                    heappush(queue, (message.rank, id(message), message))
                self._book(operator)

    def _book(self, operator: Operator) -> None:
        """An operator's earlier entries stay in the agenda, and are passed over."""
        queue = self._queues[operator]
        ticket = self._latest[operator] = next(self._tickets)
        heappush(
            self._agenda, (operator.stage, queue[0][0] if self._is_oldest_first else -len(queue), ticket, operator)
        )
