"""Finds which readings can bear on a query's answer, so that no others are read."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from operator import or_
from typing import Any

from pyoxigraph import Literal, NamedNode, QuerySolutions, Store

from waves.adhoc.observations.placing import required
from waves.query.algebra import (
    Bgp,
    Call,
    Exists,
    Expression,
    Extend,
    Filter,
    Group,
    LeftJoin,
    Minus,
    Node,
    Project,
    Values,
    Var,
)
from waves.query.sparql import SparqlWriter
from waves.query.trees import certain, conjuncts, parts_of, rewrite, walk
from waves.rdf.identifiers import EVENT_EPOCH_MS, EVENT_NUMBERS
from waves.rdf.terms import Kind, to_term
from waves.rdf.vocabulary import SOSA, XSD
from waves.timeline import ALWAYS, FOREVER, HOUR, MILLISECOND, Instant, Span, instant

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
# XML Schema lets a time without an offset be in any zone.
_ANY_ZONE = 14 * HOUR


@dataclass(frozen=True)
class Reach:
    span: Span = Span()  # noqa: RUF009 (it is frozen)
    sensors: frozenset[object] | None = None
    """Their IRIs, or None for all."""

    def __and__(self, other: "Reach") -> "Reach":
        known = [each for each in (self.sensors, other.sensors) if each is not None]
        return Reach(self.span & other.span, frozenset.intersection(*known) if known else None)

    def __or__(self, other: "Reach") -> "Reach":
        span = Span(min(self.span.start, other.span.start), max(self.span.end, other.span.end))
        return Reach(span, None if self.sensors is None or other.sensors is None else self.sensors | other.sensors)


Known = Mapping[object, Reach]
"""What a time, a sensor or an observation must lie within, for a solution to count."""


def fold_times(root: Node, now: Instant) -> Node:
    """Work out such times as `NOW() - "P1D"^^xsd:dayTimeDuration`, which then compile, and bound the query."""

    def fold(part: Any) -> Any:
        if not isinstance(part, Call) or not all(isinstance(each, Literal) for each in part.arguments):
            return part
        if part.function == "NOW":
            return to_term(now, Kind.TIME)
        if part.function not in ("+", "-", XSD.dateTime.value):
            return part
        found = Store().query(f"SELECT ({SparqlWriter(root).expression(part)} AS ?value) {{}}")
        assert isinstance(found, QuerySolutions)
        return value if isinstance(value := next(found)[0], Literal) and value.datatype == XSD.dateTime else part

    return rewrite(root, fold)


def reach_of(root: Node) -> Reach:
    reaches = list(_reaches(root, {}))
    return reduce(or_, reaches) if reaches else Reach(Span(0, 0))


def _reaches(item: Any, known: Known) -> Iterator[Reach]:
    """One for each observation that a pattern names. What is known outside holds inside only through a join."""
    known = _learn(item, known)
    match item:
        case Bgp():
            yield from (known.get(pattern.subject, Reach()) for pattern in item.patterns)
        case Project():
            yield from _reaches(item.child, {} if item.is_sliced else _only(known, set(item.variables)))
        case Group():
            yield from _reaches(item.child, _only(known, set(item.keys)))
            yield from _reaches(item.aggregates, {})
        case LeftJoin() | Minus():
            condition, shared = getattr(item, "condition", None), _only(known, certain(item.left))
            yield from _reaches(item.left, known)
            yield from _reaches(item.right if condition is None else Filter(item.right, condition), shared)
        case Filter() | Extend():
            yield from _reaches(item.child, known)
            expression = item.condition if isinstance(item, Filter) else item.expression
            yield from _reaches(expression, _only(known, certain(item.child)))
        case _ if not isinstance(item, Values):
            yield from (reach for part in parts_of(item) for reach in _reaches(part, known))


def _only(known: Known, variables: set[Var]) -> Known:
    return {term: reach for term, reach in known.items() if term in variables}


def _learn(node: object, known: Known) -> Known:
    learnt, parts = dict(known), list(required(node))

    def narrow(term: object, reach: Reach) -> None:
        learnt[term] = learnt.get(term, Reach()) & reach

    for part in parts:
        for test in conjuncts(part.condition) if isinstance(part, Filter) else ():
            for variable, reach in _tested(test):
                narrow(variable, reach)
        for place, variable in enumerate(part.variables) if isinstance(part, Values) else ():
            if None not in (terms := frozenset(row[place] for row in getattr(part, "rows", ()))):
                narrow(variable, _among(terms))
    patterns = [pattern.terms for part in parts if isinstance(part, Bgp) for pattern in part.patterns]
    for subject, predicate, value in patterns:
        if stamp := _stamp_of(subject):
            narrow(subject, Reach(stamp))
        if predicate == SOSA.resultTime:
            narrow(subject, Reach(learnt[value].span if value in learnt else _around(value)))
        elif predicate == SOSA.madeBySensor:
            sensors = learnt.get(value, Reach()).sensors if isinstance(value, Var) else frozenset([value])
            narrow(subject, Reach(sensors=sensors))
    for subject, _, value in (each for each in patterns if each[1] == SOSA.hasResult):
        narrow(value, learnt.get(subject, Reach()))
    return learnt


def _tested(test: Expression) -> Iterator[tuple[Var, Reach]]:
    if not isinstance(test, Call) or any(walk(test, Exists)):
        return
    first, rest = next(iter(test.arguments), None), test.arguments[1:]
    if test.function in ("=", "IN") and isinstance(first, Var) and all(isinstance(each, NamedNode) for each in rest):
        yield first, _among(rest)
    elif test.function in _MIRRORED:
        for variable, operator, value in ((first, test.function, rest[0]), (rest[0], _MIRRORED[test.function], first)):
            if isinstance(variable, Var):
                near = _around(value)
                yield (
                    variable,
                    Reach(Span(ALWAYS if "<" in operator else near.start, FOREVER if ">" in operator else near.end)),
                )


def _among(terms: Collection[object]) -> Reach:
    """Of a variable that is one of these, and may stand for an observation, a time or a sensor."""
    if all(isinstance(each, NamedNode) and not _stamp_of(each) for each in terms):
        return Reach(sensors=frozenset(terms))
    return reduce(or_, (Reach(_stamp_of(each) or _around(each)) for each in terms))


def _stamp_of(term: object) -> Span | None:
    """An observation's name holds its time."""
    if isinstance(term, NamedNode) and (event := re.search(r"/observation/E-(\d{1,20})", term.value)):
        at = (int(event[1]) // EVENT_NUMBERS + EVENT_EPOCH_MS) * MILLISECOND
        return Span(at, at + MILLISECOND)
    return None


def _around(term: object) -> Span:
    """The instants that can equal a term."""
    if isinstance(term, Literal) and term.datatype == XSD.dateTime:
        try:
            when = datetime.fromisoformat(term.value)
        except ValueError:
            return Span()
        at, slack = instant(when if when.tzinfo else when.replace(tzinfo=UTC)), 0 if when.tzinfo else _ANY_ZONE
        return Span(at - slack, at + slack + 1)
    return Span()
