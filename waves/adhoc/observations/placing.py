"""Says of each triple pattern whether the lake or the triplestore answers it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pyoxigraph import NamedNode

from waves.query.algebra import Bgp, Extend, Filter, Graph, Join, LeftJoin, Minus, Node, Pattern, Project, Values, Var
from waves.query.passes.facts import connected
from waves.query.trees import join, map_parts, walk
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import QUDT, RDF, SOSA, WAVES

HISTORY = "urn:waves:window:history"

_CLASSES = {SOSA.Observation, QUDT.QuantityValue}
# Those of the mapping that nothing in the store has.
_PROPERTIES = {
    *(SOSA.madeBySensor, SOSA.observedProperty, SOSA.resultTime, SOSA.hasSimpleResult, SOSA.hasResult),
    *(WAVES.intervalStart, WAVES.duration, WAVES.quality, QUDT.numericValue),
}
_WORDS = re.compile("|".join(re.split("[/#]", each.value)[-1] for each in _CLASSES | _PROPERTIES) + r"|\bE-\d")


def may_name_observations(sparql: str) -> bool:
    """Most queries do not, and are spared a second parser."""
    return _WORDS.search(sparql) is not None


def required(node: object) -> Iterator[Node]:
    """The patterns, values and filters that every solution of a node meets, short of its subqueries."""
    match node:
        case Bgp() | Values():
            yield node
        case Join():
            yield from (*required(node.left), *required(node.right))
        case LeftJoin() | Minus():
            yield from required(node.left)
        case Filter():
            yield from (node, *required(node.child))
        case Extend():
            yield from required(node.child)


@dataclass(frozen=True)
class Placer:
    ids: Identifiers
    look_up: Callable[[Node], Values]

    def has_observations(self, root: Node) -> bool:
        return any(map(self._observed, walk(root, Pattern)))

    def place(self, item: Any, observed: frozenset[object] = frozenset()) -> Any:
        """`observed` are the terms known to stand for an observation or its result."""
        if isinstance(item, Graph):
            return self.look_up(item)
        if isinstance(item, Project):
            observed &= set(item.variables)
        inner = item.child if isinstance(item, Project) else item
        patterns = (pattern for part in required(inner) if isinstance(part, Bgp) for pattern in part.patterns)
        observed = observed.union(*map(self._observed, patterns))
        if not isinstance(item, Bgp):
            return map_parts(item, lambda part: self.place(part, observed))
        of_lake = tuple(each for each in item.patterns if each.subject in observed or self._observed(each))
        of_store = connected(tuple(each for each in item.patterns if each not in of_lake))
        return join(Bgp(of_lake, HISTORY if of_lake else None), *(self.look_up(Bgp(part)) for part in of_store))

    def _observed(self, pattern: Pattern) -> set[object]:
        subject, predicate, value = pattern.terms
        if predicate == SOSA.hasResult:
            return {subject, value}
        is_named = isinstance(subject, NamedNode) and subject.value.startswith(self.ids.prefix("observation"))
        is_typed = predicate == RDF.type and not isinstance(value, Var) and value in _CLASSES
        return {subject} if is_named or is_typed or not _PROPERTIES.isdisjoint(walk(predicate, NamedNode)) else set()
