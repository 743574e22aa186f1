"""Reasoning over a stream, done once on its mapping in place of once on each event.

With the ontology fixed, what follows from an event follows from one of its triples. So the reasoner is shown each
triple of the mapping with stand-ins for its columns, and what it concludes becomes more of the mapping.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pyoxigraph import Literal, NamedNode, Quad, Store

from waves.query.algebra import Path, Pattern, Var
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.mapping import Absent, Choice, Column, RowMapping, Template, TermMap, TripleMap
from waves.rdf.reasoning import HIERARCHIES, SCHEMA_CLASSES, SCHEMA_PROPERTIES, close_graph
from waves.rdf.terms import Kind, Term
from waves.rdf.vocabulary import OWL, RDF


@dataclass(frozen=True)
class Entry:
    """A triple that a row gives or entails, wherever it gives `source`."""

    triple: TripleMap
    source: TripleMap

    @property
    def guards(self) -> list[TermMap]:
        """The columns that must have a value, although the triple does not show them."""
        return [each for each in self.source if each not in self.triple and getattr(each, "nullable", False)]


@dataclass(frozen=True)
class EntailedMapping:
    entries: tuple[Entry, ...]
    open: str | None
    """Why more can follow than the entries say, if it can."""

    def matching(self, pattern: Pattern) -> list[Entry]:
        return [entry for entry in self.entries if all(map(_can_match, pattern.terms, entry.triple))]


@lru_cache(maxsize=64)
def entail(mapping: RowMapping, knowledge: KnowledgeBase) -> EntailedMapping:
    stated = [triple for triple in dict.fromkeys(mapping.triples) if _can_exist(triple)]
    entries = [Entry(triple, triple) for triple in stated]
    if not knowledge.entailment:
        return EntailedMapping(tuple(entries), None)
    store = Store()
    store.extend(Quad(each.subject, each.predicate, each.object) for each in knowledge.schema)
    for source in stated:
        for entry in _consequences(source, store):
            if not any(each.triple == entry.triple and set(each.guards) <= set(entry.guards) for each in entries):
                entries.append(entry)
    causes = (_why_open(entry.triple, knowledge) for entry in entries)
    return EntailedMapping(tuple(entries), next(filter(None, causes), None))


def _consequences(source: TripleMap, store: Store) -> Iterator[Entry]:
    stand_ins: dict[Any, TermMap] = {}
    for position, each in enumerate(source):
        stand_in = (Literal if _is_literal(each) else NamedNode)(f"urn:waves:column:{position}")
        stand_ins[each if isinstance(each, Term) else stand_in] = each
    subject, predicate, value = (next(key for key in stand_ins if stand_ins[key] == each) for each in source)
    graph = NamedNode("urn:waves:event")
    store.add(Quad(subject, predicate, value, graph))
    close_graph(store, graph, HIERARCHIES)
    for quad in sorted(store.quads_for_pattern(None, None, None, graph), key=str):
        terms: list[Any] = [stand_ins.get(term, term) for term in (quad.subject, quad.predicate, quad.object)]
        if all(isinstance(term, Term) or term in source for term in terms):
            yield Entry((terms[0], terms[1], terms[2]), source)
    store.remove_graph(graph)


def _why_open(triple: TripleMap, knowledge: KnowledgeBase) -> str | None:
    _, predicate, value = triple
    if not isinstance(predicate, NamedNode) or (predicate == RDF.type and not isinstance(value, Term)):
        return "its events take a property or a class from a variable"
    if predicate in {*SCHEMA_PROPERTIES, OWL.sameAs} or (predicate == RDF.type and value in SCHEMA_CLASSES):
        return "its events add to the ontology"
    return f"{predicate} is transitive, so it links events" if predicate in knowledge.transitive else None


def _is_literal(term_map: TermMap) -> bool:
    return isinstance(term_map, Literal) or (
        isinstance(term_map, Column) and term_map.kind not in (Kind.IRI, Kind.TERM)
    )


def _can_exist(triple: TripleMap) -> bool:
    """CONSTRUCT leaves out a triple with an unbound variable, or with a literal for a subject (§16.2)."""
    return Absent() not in triple and not _is_literal(triple[0]) and not _is_literal(triple[1])


def _can_match(term: Var | Term | Path, term_map: TermMap) -> bool:
    if isinstance(term, Var | Path):
        return True
    match term_map:
        case Template(prefix):
            return isinstance(term, NamedNode) and term.value.startswith(prefix)
        case Choice(_, options):
            return any(term == iri for _, iri in options)
        case Column(_, kind):
            return kind is Kind.TERM or _is_literal(term_map) == isinstance(term, Literal)
    return term == term_map
