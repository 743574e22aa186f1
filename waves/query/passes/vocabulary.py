"""Refuses a term of our namespaces that the ontology lacks. A misspelt one would match nothing, and say nothing."""

from functools import cache

from pyoxigraph import NamedNode, parse

from waves.errors import InputError
from waves.query.algebra import Bgp, Node, Pattern, leaves
from waves.query.passes.context import Context
from waves.rdf.vocabulary import WAVES
from waves.resources import ONTOLOGY
from waves.site.model import did_you_mean


def check_vocabulary(root: Node, context: Context) -> Node:
    for leaf in leaves(root):
        if not isinstance(leaf, Bgp):
            continue
        triples = context.streams[leaf.window].mapping.triples if leaf.window else ()
        offered = {term.value for triple in triples for term in triple if isinstance(term, NamedNode)}
        for pattern in leaf.patterns:
            require_defined(pattern)
            if leaf.window and isinstance(pattern.predicate, NamedNode):
                remedy = "is not a property of this stream's events. Facts on sensors and sectors go outside WINDOW."
                _require(pattern.predicate, offered, remedy, pattern.line)
    return root


def require_defined(pattern: Pattern) -> None:
    for term in pattern.terms:
        if isinstance(term, NamedNode) and term.value.startswith(WAVES.iri):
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
