"""The physical operators (RoSeS §3). Each has any number of readers, among which an index chooses.

The filters on a stream make one multi-operator with it: they are tested in its turn, and queue only what passes.
"""

from collections.abc import Container, Iterator, Sequence

from waves.feeds.algebra import Filter, Join, Source, Window
from waves.feeds.evaluation.index import Index
from waves.feeds.evaluation.matching.comparisons import Test
from waves.feeds.evaluation.matching.passages import Fields
from waves.feeds.evaluation.messages import Message, latest_first
from waves.feeds.evaluation.plans import Plan
from waves.feeds.evaluation.predicates import Facet, compile_predicate, probes, split
from waves.feeds.evaluation.windows import Calendar, Contents
from waves.feeds.items import Item, Result
from waves.feeds.language import show_predicate, show_window
from waves.timeline import ALWAYS

Delivery = tuple["Operator", Message]


class Operator:
    """Passes on all that it is given, as a source and a union do."""

    # What is read for each item comes first, to share a line of the processor's cache.
    __slots__ = (
        *("condition", "received", "passed", "fan_out", "publications", "_readers", "_indexes", "stage", "may_repeat"),
        *("key", "kind", "is_inlined", "inputs", "label", "users", "triggers"),
    )

    is_gathering = False
    """Whether it must have all of a batch's items before it runs."""

    def __init__(self, plan: Plan, inputs: Sequence["Operator"], label: str = "") -> None:
        self.key, self.kind, self.is_inlined = plan.key, plan.kind, plan.is_inlined
        self.inputs, self.label = inputs, label
        self.stage: int = max((each.stage for each in inputs), default=0) + self.is_gathering
        self.users = self.received = self.passed = 0
        self.fan_out = 0
        """How many operators it feeds. With none, its items go straight to its publications, with no queue."""
        self.may_repeat = any(each.kind != "source" for each in self._feeders())
        self.publications: list[str] = []
        """Those that it gives its items to directly."""
        self.triggers: set[tuple[Facet, str]] | None = None
        self.condition: Test | None = None
        """What is left to test of an item that has one of the triggers."""
        self._readers: set[Operator] = set()
        self._indexes: dict[Facet, Index[Operator]] = {}

    def process(self, messages: list[Message]) -> list[Message]:
        return messages

    def route(self, messages: list[Message], allowed: Container["Operator"] | None) -> list[Delivery]:
        deliveries = []
        for message in messages:
            fields, candidates = message.fields, self._readers.copy()
            for facet, index in self._indexes.items():
                for member in index.members & getattr(fields[facet.field], facet.form):
                    candidates.update(index.postings[member])
            for reader in candidates:
                if allowed is None or reader in allowed:
                    reader.received += 1
                    if (condition := reader.condition) is None or condition(fields, fields):
                        deliveries.append((reader, message))
        return deliveries

    def outlets(self) -> Sequence["Operator"]:
        """The operators to listen to for this one's items."""
        return self.inputs if self.is_inlined else (self,)

    def connect(self) -> None:
        for feeder in self._feeders():
            feeder.fan_out += 1
            if self.triggers is None:
                feeder._readers.add(self)
            for facet, member in self.triggers or ():
                feeder._indexes.setdefault(facet, Index()).add(self, (member,))

    def disconnect(self) -> None:
        for feeder in self._feeders():
            feeder.fan_out -= 1
            feeder._readers.discard(self)
            for facet, member in self.triggers or ():
                feeder._indexes[facet].remove(self, (member,))
                if not feeder._indexes[facet].members:
                    del feeder._indexes[facet]

    def _feeders(self) -> Iterator["Operator"]:
        for each in () if self.is_inlined else self.inputs:
            if each.kind != "window":
                yield from each.outlets()


class FilterOperator(Operator):
    __slots__ = ()

    def __init__(self, plan: Plan, inputs: Sequence[Operator], node: Filter) -> None:
        super().__init__(plan, inputs, show_predicate(node.predicate))
        self.triggers, rest = split(node.predicate)
        self.condition = compile_predicate(rest) if rest else None


class WindowOperator(Operator):
    __slots__ = ("contents",)

    is_gathering = True

    def __init__(self, plan: Plan, inputs: Sequence[Operator], node: Window, calendar: Calendar) -> None:
        super().__init__(plan, inputs, show_window(node))
        self.contents = Contents(plan.key, node.duration, node.count, calendar)

    def process(self, messages: list[Message]) -> list[Message]:
        self.contents.admit([message.fields for message in messages])
        return []


class JoinOperator(Operator):
    __slots__ = ("_probes", "_test", "_window")

    is_gathering = True

    def __init__(self, plan: Plan, inputs: Sequence[Operator], node: Join) -> None:
        super().__init__(plan, inputs, show_predicate(node.predicate))
        assert isinstance(inputs[1], WindowOperator)
        self._window = inputs[1].contents
        self._probes = probes(node.predicate)
        self._test = compile_predicate(node.predicate)

    def disconnect(self) -> None:
        super().disconnect()
        for _, facet in self._probes or ():
            self._window.unindex(facet)

    def process(self, messages: list[Message]) -> list[Message]:
        copies: dict[int, list[Message]] = {}
        for message in messages:
            copies.setdefault(message.rank, []).append(message)
        joined = []
        for rank, same in copies.items():
            if matches := self._matches(same[0].fields):
                attached = latest_first([*matches, *(item for one in same for item in one.result.annotations)])
                joined.append(Message(rank, same[0].fields, Result(same[0].fields.item, attached)))
        return joined

    def _matches(self, fields: Fields) -> Sequence[Item]:
        since = fields.item.time - self._window.duration if self._window.duration else ALWAYS
        candidates = self._window.candidates(fields, self._probes)
        matches = (held.item for held in candidates if held.item.time > since and self._test(fields, held))
        return [each for each in matches if not each.is_same(fields.item)]


def operator_for(plan: Plan, inputs: Sequence[Operator], calendar: Calendar) -> Operator:
    match plan.node:
        case Source(address):
            return Operator(plan, inputs, address)
        case Filter() as node:
            return FilterOperator(plan, inputs, node)
        case Window() as window:
            return WindowOperator(plan, inputs, window, calendar)
        case Join() as join:
            return JoinOperator(plan, inputs, join)
    return Operator(plan, inputs)


def upstream(roots: Sequence[Operator]) -> list[Operator]:
    """These and all that they read, each once and after its inputs."""
    ordered: dict[Operator, None] = {}
    pending = list(reversed(roots))
    while pending:
        operator = pending.pop()
        if operator in ordered:
            continue
        if missing := [each for each in operator.inputs if each not in ordered]:
            pending += operator, *reversed(missing)
        else:
            ordered[operator] = None
    return list(ordered)
