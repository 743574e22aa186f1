"""Refuses a name that could only be a mistake. A misspelt one would match nothing, and say nothing."""

from collections.abc import Iterable
from functools import cache

from pyoxigraph import NamedNode, parse

from waves.errors import InputError
from waves.query.algebra import Call, Graph, Node, Pattern, Query, Service, Var, in_scope, rewrite, walk
from waves.query.passes.context import Context
from waves.query.syntax.functions import ARITIES, unknown_function
from waves.rdf.vocabulary import WAVES
from waves.resources import ONTOLOGY
from waves.site.model import did_you_mean


def check_names(root: Node, context: Context) -> Node:
    local = rewrite(root, lambda part: None if isinstance(part, Service) else part, spare=Service)
    for call in walk(local, Call):
        if ":" in call.function and call.function not in ARITIES:
            raise InputError(unknown_function(call.function), line=call.line)
    require_defined(walk(local, Pattern))
    for graph in walk(local, Graph):
        if not isinstance(graph.name, NamedNode) or graph.name.value not in context.windows:
            continue
        if (mapping := context.mapping(graph.name.value)) is None or mapping.open:
            continue
        stated = context.stream(graph.name.value).mapping
        offered = {*walk(stated and stated.triples, NamedNode), *(entry.triple[1] for entry in mapping.entries)}
        inside = rewrite(graph.child, lambda part: None if isinstance(part, Graph) else part, spare=Graph)
        for pattern in walk(inside, Pattern):
            if isinstance(pattern.predicate, NamedNode):
                remedy = "is not a property of this stream's events. Facts on sensors and sectors go outside WINDOW."
                known = {each.value for each in offered if isinstance(each, NamedNode)}
                _require(pattern.predicate, known, remedy, pattern.line)
    return root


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
