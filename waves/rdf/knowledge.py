"""The knowledge base: facts with a period of validity each, and all that follows from them."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from pyoxigraph import Literal, NamedNode, Quad, QuerySolutions, RdfFormat, Store, Triple, parse, serialize

from waves.digests import digest
from waves.rdf.identifiers import Identifiers
from waves.rdf.network import Fact, merge_names, renamed, site_documents, site_facts
from waves.rdf.reasoning import (
    EQUALITY,
    EVERYTHING,
    HIERARCHIES,
    SCHEMA_CLASSES,
    SCHEMA_PROPERTIES,
    TRANSITIVITY,
    Entailment,
    close_periods,
)
from waves.rdf.terms import Kind, to_term
from waves.rdf.vocabulary import OWL, PREFIXES, RDF, WAVES
from waves.resources import ONTOLOGY
from waves.site import Site
from waves.timeline import ALWAYS, FOREVER, Span

T = TypeVar("T", bound=Hashable)
Properties = Collection[NamedNode] | None
"""The properties that a query can match, or None if it can match any."""
Solutions = Iterable[tuple[tuple[object, ...], Span]]


@dataclass(frozen=True, eq=False)
class KnowledgeBase:
    """Facts that share a period share a named graph."""

    ids: Identifiers
    facts: Sequence[Fact]
    ontology: Sequence[Triple] = ()
    entailment: Sequence[Entailment] = EVERYTHING
    names: Mapping[NamedNode, NamedNode] = field(default_factory=dict)
    """The name that stands for each alias."""
    numbers: Mapping[str, int] = field(default_factory=dict)
    """Each sensor's."""
    version: str = ""
    """Of the site's own RDF files."""
    _closed_under: list[Entailment] = field(default_factory=list, init=False)

    @classmethod
    def of(cls, site: Site, numbers: Mapping[str, int]) -> "KnowledgeBase":
        # Without its prose, so that rdfs:label gives only the names of the site's things.
        ontology = [each.triple for each in parse(path=ONTOLOGY / "waves.ttl") if not isinstance(each.object, Literal)]
        facts, documents = list(site_facts(site, numbers)), list(site_documents(site))
        version = digest(*(triple for _, triples in documents for triple in triples)) if documents else ""
        known = cls(Identifiers(site.name), facts, ontology, HIERARCHIES + TRANSITIVITY, {}, numbers, version)
        return known.stating(documents)

    def stating(self, documents: Sequence[tuple[Path, Sequence[Triple]]]) -> "KnowledgeBase":
        """With users' files added. Where no rule copies facts between aliases, each thing keeps one name."""
        stated = self.plus((triple, Span()) for _, triples in documents for triple in triples)
        if stated is self or not self.entailment or EQUALITY[0] in self.entailment:
            return stated
        names = dict(self.names)
        for file, triples in documents:
            for one, predicate, other in triples:
                if predicate == OWL.sameAs and isinstance(one, NamedNode) and isinstance(other, NamedNode):
                    merge_names(names, one, other, self.ids, file)
        if not names:
            return stated
        facts = [(renamed(triple, names), period) for triple, period in stated.facts if triple.predicate != OWL.sameAs]
        facts += [(Triple(a, OWL.sameAs, b), Span()) for pair in names.items() for a, b in (pair, pair[::-1])]
        return replace(self, facts=facts, names=names)

    def plus(self, facts: Iterable[Fact]) -> "KnowledgeBase":
        return replace(self, facts=[*self.facts, *more]) if (more := list(facts)) else self

    @cached_property
    def graphs(self) -> dict[Span, list[Triple]]:
        """What was stated, without the ontology and what follows."""
        graphs = defaultdict(list)
        for triple, period in coalesce(self.facts):
            graphs[period].append(triple)
        return dict(graphs)

    def graph_name(self, period: Span) -> NamedNode:
        bounds = () if period == Span() else (f"{period.start}_{period.end}",)
        return self.ids.node("graph", "knowledge", *bounds)

    def match(self, patterns: Sequence[str], variables: Sequence[str], properties: Properties) -> Solutions:
        """The solutions of SPARQL triple patterns, each with the periods in which all its facts held."""
        graphs = [f"?graph{n}" for n in range(len(patterns))]
        body = " ".join(f"GRAPH {graph} {{ {pattern} }}" for graph, pattern in zip(graphs, patterns, strict=True))
        found = _select(self._closed(properties), f"SELECT {' '.join([*variables, *graphs])} {{ {body} }}")
        period_of = cache(self._common_period)
        dated = ((terms[: len(variables)], period_of(terms[len(variables) :])) for terms in found)
        return coalesce(each for each in dated if each[1])

    def follow(self, path: str, variables: Sequence[str], properties: Properties) -> Solutions:
        """The same for one pattern with a property path, which is followed anew after each change that it can see."""
        store = self._closed(properties)
        periods = {graph: self._common_period([graph]) for graph in self._graphs_with(properties)}
        changes = sorted({ALWAYS, FOREVER}.union(*((period.start, period.end) for period in periods.values())))
        query = f"SELECT DISTINCT {' '.join(variables)} ?none {{ {path} }}"
        return coalesce(
            (terms[:-1], steady)
            for steady in (Span(*pair) for pair in pairwise(changes))
            for terms in _select(store, query, default_graph=[each for each in periods if periods[each] & steady])
        )

    def excerpt(self, properties: Properties) -> dict[Span, str]:
        """By period, in N-Triples: the facts with these properties, stated or not."""
        store, parts = self._closed(properties), {}
        for graph in self._graphs_with(properties):
            quads = (
                quad
                for predicate in ([None] if properties is None else sorted(properties, key=str))
                for quad in store.quads_for_pattern(None, predicate, None, graph)
            )
            text = serialize((quad.triple for quad in quads), format=RdfFormat.N_TRIPLES) or b""
            parts[self._common_period([graph])] = text.decode()
        return parts

    @cached_property
    def schema(self) -> list[Triple]:
        """The axioms from which something can follow for an event."""
        store = self._closed(())
        patterns = [*((each, None) for each in SCHEMA_PROPERTIES), *((RDF.type, each) for each in SCHEMA_CLASSES)]
        return [quad.triple for pattern in patterns for quad in store.quads_for_pattern(None, *pattern)]

    @cached_property
    def transitive(self) -> set[NamedNode]:
        """The properties that a transitive one can add facts to."""
        links = "(rdfs:subPropertyOf|owl:inverseOf|^owl:inverseOf|owl:sameAs)*"
        query = f"SELECT ?q {{ ?p a owl:TransitiveProperty ; {links} ?q }}"
        return {terms[0] for terms in _select(self._closed(()), query, use_default_graph_as_union=True)}

    def _closed(self, properties: Properties) -> Store:
        """A network's transitive closure can be large, so it waits for a query that can see it."""
        deep = properties is None or (bool(properties) and not self.transitive.isdisjoint(properties))
        rules = [rule for rule in self.entailment if deep or rule not in TRANSITIVITY]
        if len(rules) > len(self._closed_under):
            close_periods(self._store, rules, self._overlap)
            self._closed_under[:] = rules
        return self._store

    @cached_property
    def _store(self) -> Store:
        store = Store()
        for period, triples in [(Span(), self.ontology), *self.graphs.items()]:
            name = self.graph_name(period)
            store.extend(Quad(triple.subject, triple.predicate, triple.object, name) for triple in triples)
        return store

    def _graphs_with(self, properties: Properties) -> list[Any]:
        def has(graph: Any, predicate: NamedNode) -> bool:
            return next(self._store.quads_for_pattern(None, predicate, None, graph), None) is not None

        graphs = sorted(self._store.named_graphs(), key=str)
        return [graph for graph in graphs if properties is None or any(has(graph, each) for each in properties)]

    def _common_period(self, graphs: Iterable[Any]) -> Span:
        period = Span()
        for graph in set(graphs):
            if "_" in (bounds := graph.value.rpartition("/")[2]):
                period &= Span(*map(int, bounds.split("_")))
        return period

    def _overlap(self, *graphs: NamedNode | None) -> NamedNode | None:
        period = self._common_period(filter(None, graphs))
        return self.graph_name(period) if period else None


def dating(graph: NamedNode, period: Span) -> Iterator[Triple]:
    for predicate, bound in ((WAVES.validFrom, period.start), (WAVES.validUntil, period.end)):
        if ALWAYS < bound < FOREVER:
            yield Triple(graph, predicate, to_term(bound, Kind.TIME))


def coalesce(dated: Iterable[tuple[T, Span]]) -> Iterator[tuple[T, Span]]:
    """Join the periods of a thing that touch, so that no instant sees it twice."""
    firsts: dict[T, Span] = {}
    others: dict[T, list[Span]] = {}
    for thing, period in dated:
        if firsts.setdefault(thing, period) is not period:
            others.setdefault(thing, []).append(period)
    for thing, first in firsts.items():
        if not others or thing not in others:
            yield thing, first
            continue
        current, *later = sorted([first, *others[thing]], key=lambda span: span.start)
        for span in later:
            if span.start > current.end:
                yield thing, current
                current = span
            current = Span(current.start, max(current.end, span.end))
        yield thing, current


def _select(store: Store, query: str, **dataset: Any) -> Iterator[tuple[Any, ...]]:
    solutions = store.query(query, prefixes=PREFIXES, **dataset)
    assert isinstance(solutions, QuerySolutions)
    return map(tuple, solutions)
