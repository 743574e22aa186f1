"""Refuses a name that could only be a mistake. A misspelt one would match nothing, and say nothing."""

import logging
from collections.abc import Iterable
from functools import cache

from pyoxigraph import NamedNode, parse

from waves.errors import InputError
from waves.query.algebra import Call, Graph, Node, Pattern, Query, Service, Var
from waves.query.passes.context import Context
from waves.query.syntax.functions import ARITIES, unknown_function
from waves.query.trees import in_scope, rewrite, walk
from waves.rdf.vocabulary import RDF, WAVES
from waves.resources import ONTOLOGY
from waves.text import did_you_mean

log = logging.getLogger(__name__)


def check_names(root: Node, context: Context) -> Node:
    local = rewrite(root, lambda part: None if isinstance(part, Service) else part, spare=Service)
    for call in walk(local, Call):
        if ":" in call.function and call.function not in ARITIES:
            raise InputError(unknown_function(call.function), line=call.line)
    require_defined(walk(local, Pattern))
    windows = [graph for graph in walk(local, Graph) if getattr(graph.name, "value", None) in context.windows]
    for window in windows:
        _check_window(window, context)
    if context.windows and all(each.named for each in context.windows.values()) and not any(walk(local, Graph)):
        log.warning("No pattern stands in WINDOW { }, so the query sees none of the events.")
    return root


def _check_window(window: Graph, context: Context) -> None:
    assert isinstance(window.name, NamedNode)
    for inner in walk(window.child, Graph):
        if isinstance(inner.name, Var) and not context.environment.graphs:
            cause = "a window holds the union of its events, not their graphs. For an event's time, use timestamp(?v)."
            raise InputError(cause, line=inner.line)
    mapping, stated = context.mapping(window.name.value), context.stream(window.name.value).mapping
    if mapping is None or stated is None or mapping.open:
        return
    triples = (*stated.triples, *(entry.triple for entry in mapping.entries))
    offered = {term.value for term in walk(triples, NamedNode)}
    remedy = "of this stream's events. Facts on sensors and sectors go outside WINDOW."
    inside = rewrite(window.child, lambda part: None if isinstance(part, Graph) else part, spare=Graph)
    for pattern in walk(inside, Pattern):
        if isinstance(pattern.predicate, NamedNode):
            _require(pattern.predicate, offered, f"is not a property {remedy}", pattern.line)
        if pattern.predicate == RDF.type and isinstance(pattern.object, NamedNode):
            _require(pattern.object, offered, f"is not a class {remedy}", pattern.line)


def check_template(query: Query) -> None:
    """A variable that WHERE never binds is valid SPARQL, and gives a rule that never speaks."""
    require_defined(query.template)
    bound = in_scope(getattr(query.root, "child", query.root))
    for pattern in query.template:
        for variable in walk(pattern, Var):
            if not variable.hidden and variable not in bound:
                hint = did_you_mean(variable.name, [each.name for each in bound])
                raise InputError(f"?{variable.name} gets no value in WHERE.{hint}", line=pattern.line)


def require_defined(patterns: Iterable[Pattern]) -> None:
    for pattern in patterns:
        for term in walk(pattern, NamedNode):
            if term.value.startswith(WAVES.iri):
                _require(term, _defined(), "is not in the ontology.", pattern.line)


def _require(term: NamedNode, known: set[str], cause: str, line: int) -> None:
    if term.value not in known:
        name = _local_name(term.value)
        raise InputError(f'"{name}" {cause}{did_you_mean(name, set(map(_local_name, known)) - {name})}', line=line)


def _local_name(iri: str) -> str:
    return iri.replace("#", "/").rpartition("/")[2]


@cache
def _defined() -> set[str]:
    return {quad.subject.value for quad in parse(path=ONTOLOGY / "waves.ttl") if isinstance(quad.subject, NamedNode)}
