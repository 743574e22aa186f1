"""The one graph of all subscribed publications, which come and go between batches."""

from collections import defaultdict
from collections.abc import Iterable
from threading import RLock
from typing import get_args

from waves.errors import InputError
from waves.feeds.algebra import Stream
from waves.feeds.evaluation.drawing import Drawing, draw
from waves.feeds.evaluation.matching.passages import Fields
from waves.feeds.evaluation.messages import Message, results_of, seniority
from waves.feeds.evaluation.operators import Operator, WindowOperator, operator_for, upstream
from waves.feeds.evaluation.plans import Plan, normalise
from waves.feeds.evaluation.scheduler import MOST_THREADS, Scheduler, Strategy
from waves.feeds.evaluation.windows import Calendar, Contents, WindowChange
from waves.feeds.items import Item, Result
from waves.timeline import Instant


class Graph:
    """Any thread may call it. If a batch fails, or its changes cannot be stored, build a new one and restore it."""

    def __init__(self, strategy: Strategy = "fullest", threads: int = 1) -> None:
        self._lock = RLock()
        self._roots: dict[str, Operator] = {}
        self._operators: dict[str, Operator] = {}
        self._sources: dict[str, Operator] = {}
        self._windows: dict[str, Contents] = {}
        self._calendar = Calendar()
        self.configure(strategy, threads)

    def configure(self, strategy: Strategy, threads: int) -> None:
        if strategy not in get_args(Strategy):
            raise InputError(f"{strategy!r} is not a strategy. Use fullest or oldest.")
        if not 1 <= threads <= MOST_THREADS:
            raise InputError(f"the number of threads must be from 1 to {MOST_THREADS}.")
        with self._lock:
            self._strategy, self._threads = strategy, threads

    @property
    def publications(self) -> frozenset[str]:
        with self._lock:
            return frozenset(self._roots)

    @property
    def sources(self) -> frozenset[str]:
        with self._lock:
            return frozenset(self._sources)

    @property
    def windows(self) -> frozenset[str]:
        """Their keys, which are the same in every process."""
        with self._lock:
            return frozenset(self._windows)

    def add(self, name: str, stream: Stream) -> None:
        """Replaces a publication of that name, keeping the windows that both have. Leaves must be `Source(key)`."""
        plan = normalise(stream)
        with self._lock:
            root = self._build(plan)
            root.users += 1
            self.remove(name)
            self._roots[name] = root
            for outlet in root.outlets():
                outlet.publications.append(name)

    def remove(self, name: str) -> None:
        """Takes out the operators that no other publication uses. An unknown name changes nothing."""
        with self._lock:
            if (root := self._roots.pop(name, None)) is None:
                return
            for outlet in root.outlets():
                outlet.publications.remove(name)
            released = [root]
            while released:
                operator = released.pop()
                operator.users -= 1
                if not operator.users:
                    self._retire(operator)
                    released += operator.inputs

    def evaluate(
        self, items: Iterable[Item], now: Instant, only: Iterable[str] | None = None
    ) -> dict[str, list[Result]]:
        """The results of each publication that has some, the oldest first and each uid once.

        With `only`, just those publications see the items: that is how a new one catches up with its sources.
        """
        with self._lock:
            self._calendar.advance(now)
            roots = self._chosen(only)
            allowed = None if only is None else set(upstream(list(roots.values())))
            arrivals: defaultdict[Operator, list[Message]] = defaultdict(list)
            for rank, item in enumerate(sorted(items, key=seniority)):
                if (source := self._sources.get(item.source)) and (allowed is None or source in allowed):
                    source.received += 1
                    arrivals[source].append(Message(rank, Fields(item), Result(item)))
            published = Scheduler(self._strategy, allowed).run(arrivals, self._threads)
            if only is not None:
                published = {name: messages for name, messages in published.items() if name in roots}
            return {
                name: [messages[0].result] if len(messages := published[name]) == 1 else results_of(messages)
                for name in sorted(published)
            }

    def window_changes(self) -> list[WindowChange]:
        """Since the last call, to be stored in order. A window that has left the graph drops all its items."""
        with self._lock:
            return self._calendar.take_changes()

    def restore(self, key: str, items: Iterable[Item]) -> None:
        """Refills a window with what was stored, which is not a change. A key not in `windows` is passed over."""
        with self._lock:
            if key in self._windows:
                self._windows[key].restore(map(Fields, items))

    def describe(self, only: Iterable[str] | None = None) -> Drawing:
        """With `only`, the operators of those publications, and the name of no other."""
        with self._lock:
            return Drawing(draw(self._chosen(only)), self._strategy, self._threads)

    def _chosen(self, only: Iterable[str] | None) -> dict[str, Operator]:
        return self._roots if only is None else {name: self._roots[name] for name in only if name in self._roots}

    def _build(self, root: Plan) -> Operator:
        pending = [root]
        while pending:
            if (plan := pending.pop()).key in self._operators:
                continue
            if missing := [each for each in plan.inputs if each.key not in self._operators]:
                pending += plan, *missing
            else:
                self._install(operator_for(plan, [self._operators[each.key] for each in plan.inputs], self._calendar))
        return self._operators[root.key]

    def _install(self, operator: Operator) -> None:
        self._operators[operator.key] = operator
        operator.connect()
        for each in operator.inputs:
            each.users += 1
        if operator.kind == "source":
            self._sources[operator.label] = operator
        elif isinstance(operator, WindowOperator):
            self._windows[operator.key] = operator.contents

    def _retire(self, operator: Operator) -> None:
        del self._operators[operator.key]
        operator.disconnect()
        if operator.kind == "source":
            del self._sources[operator.label]
        elif (window := self._windows.pop(operator.key, None)) is not None:
            window.clear()
