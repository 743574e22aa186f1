"""The normal form of a stream, in which subgraphs that do the same work have the same key."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Literal

from waves.feeds.algebra import Filter, Join, Source, Stream, Union, Window
from waves.feeds.evaluation.predicates import signature

Kind = Literal["source", "union", "filter", "window", "join"]

WIDEST_INLINED = 16
"""A union of up to this many streams is never run: its readers are wired to its inputs, and enter their indexes.
A wider one, such as a collection, is an operator with an index of its own, so that it is wired only once."""


@dataclass(frozen=True, eq=False, slots=True)
class Plan:
    key: str
    """Depends on nothing but the stream. Windows are stored under it, so a change to it empties them."""
    kind: Kind
    node: Stream | Window = field(repr=False)
    inputs: tuple["Plan", ...] = field(repr=False)

    @property
    def is_inlined(self) -> bool:
        return self.kind == "union" and len(self.inputs) <= WIDEST_INLINED


def normalise(stream: Stream) -> Plan:
    """With no recursion, and each node once: publications may build on one another to any depth, by many paths."""
    plans: dict[int, Plan] = {}
    pending: list[Stream | Window] = [stream]
    while pending:
        if id(node := pending.pop()) in plans:
            continue
        inputs = _inputs(node)
        if missing := [each for each in inputs if id(each) not in plans]:
            pending += node, *missing
        else:
            plans[id(node)] = _plan(node, tuple(plans[id(each)] for each in inputs))
    return plans[id(stream)]


def _inputs(node: Stream | Window) -> Sequence[Stream | Window]:
    match node:
        case Source():
            return ()
        case Union():
            return node.inputs
        case Filter() | Window():
            return (node.input,)
        case Join():
            return node.input, node.window
    raise ValueError(f"{node} must be resolved before it is evaluated")


def _plan(node: Stream | Window, inputs: tuple[Plan, ...]) -> Plan:
    match node:
        case Source():
            return _keyed("source", node, (), node.address)
        case Filter():
            return _keyed("filter", node, inputs, signature(node.predicate))
        case Window():
            return _keyed("window", node, inputs, f"{node.duration} {node.count}")
        case Join():
            return _keyed("join", node, inputs, signature(node.predicate))
    members = {each.key: each for plan in inputs for each in (plan.inputs if plan.is_inlined else (plan,))}
    ordered = [members[key] for key in sorted(members)]
    return ordered[0] if len(ordered) == 1 else _keyed("union", node, ordered, "")


def _keyed(kind: Kind, node: Stream | Window, inputs: Iterable[Plan], detail: str) -> Plan:
    inputs = tuple(inputs)
    spelled = "\0".join([kind, *(each.key for each in inputs), detail])
    return Plan(blake2b(spelled.encode(errors="surrogatepass"), digest_size=16).hexdigest(), kind, node, inputs)
