"""Says of each triple pattern whether the lake or the triplestore answers it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pyoxigraph import NamedNode

from waves.errors import InputError
from waves.query.algebra import (
    Bgp,
    Exists,
    Extend,
    Filter,
    Graph,
    Join,
    LeftJoin,
    Minus,
    Node,
    Path,
    Pattern,
    Project,
    Values,
    Var,
)
from waves.query.passes.facts import connected
from waves.query.trees import in_scope, join, map_parts, walk
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import PROV, QUDT, RDF, SOSA, WAVES

HISTORY = "urn:waves:window:history"

_CLASSES = {SOSA.Observation, QUDT.QuantityValue}
# Those of the mapping that nothing in the store has.
_PROPERTIES = {
    *(SOSA.madeBySensor, SOSA.observedProperty, SOSA.resultTime, SOSA.hasSimpleResult, SOSA.hasResult),
    *(WAVES.intervalStart, WAVES.duration, WAVES.quality, QUDT.numericValue),
}
_SHARED = {RDF.type, PROV.wasDerivedFrom, QUDT.unit}
_APART = "observations and the triplestore are read apart"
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
        listed = {variable for values in walk(root, Values) for variable in self._listed(values)}
        return any(each.subject in listed or self._observed(each) for each in walk(root, Pattern))

    def place(self, item: Any, observed: frozenset[object] = frozenset()) -> Any:
        """`observed` are the terms known to stand for an observation or its result."""
        if isinstance(item, Exists):
            _check_graphs(item)
        if isinstance(item, Graph):
            return self.look_up(item)
        if isinstance(item, Project):
            observed &= set(item.variables)
        inner = item.child if isinstance(item, Project) else item
        for part in required(inner):
            if isinstance(part, Bgp):
                observed = observed.union(*map(self._observed, part.patterns))
            elif isinstance(part, Values):
                observed |= self._listed(part)
        if not isinstance(item, Bgp):
            return map_parts(item, lambda part: self.place(part, observed))
        of_lake = tuple(each for each in item.patterns if each.subject in observed or self._observed(each))
        for pattern in of_lake:
            _check_path(pattern)
        of_store = connected(tuple(each for each in item.patterns if each not in of_lake))
        return join(Bgp(of_lake, HISTORY if of_lake else None), *(self.look_up(Bgp(part)) for part in of_store))

    def _observed(self, pattern: Pattern) -> set[object]:
        subject, predicate, value = pattern.terms
        if predicate == SOSA.hasResult:
            return {subject, value}
        is_named = self._is_observation(subject)
        is_typed = predicate == RDF.type and not isinstance(value, Var) and value in _CLASSES
        return {subject} if is_named or is_typed or not _PROPERTIES.isdisjoint(walk(predicate, NamedNode)) else set()

    def _listed(self, values: Values) -> set[object]:
        """The variables that it binds to observations alone."""
        columns = zip(values.variables, zip(*values.rows, strict=True), strict=False)
        return {variable for variable, terms in columns if all(map(self._is_observation, terms))}

    def _is_observation(self, term: object) -> bool:
        return isinstance(term, NamedNode) and term.value.startswith(self.ids.prefix("observation"))


def _check_path(pattern: Pattern) -> None:
    """A sequence has been cut into patterns by now. What repeats cannot be, and the lake would answer only its part."""
    for path in (each for each in walk(pattern.predicate, Path) if each.operator in ("*", "+", "/")):
        if set(walk(path, NamedNode)) - _PROPERTIES - _SHARED:
            raise InputError(f"{_APART}, so this path cannot cross both. Write it as two patterns.", line=pattern.line)


def _check_graphs(test: Exists) -> None:
    """The store answers a GRAPH once, and not for each solution that is tested."""
    for inner in (each for graph in walk(test, Graph) for each in walk(graph, Filter)):
        if set(walk(inner.condition, Var)) - set(in_scope(inner.child)):
            raise InputError(f"{_APART}, so a FILTER in GRAPH cannot use a variable from outside. Move it out.")
