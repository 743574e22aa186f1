"""The knowledge base: what a site says of its network, with a period of validity on every fact."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from pyoxigraph import Literal, NamedNode, Quad, QuerySolutions, Store, Triple

from waves.rdf.identifiers import Identifiers, sensor_slug
from waves.rdf.terms import Kind, Term, to_term
from waves.rdf.vocabulary import QUDT, QUDT_UNITS, RDF, RDFS, SOSA, SSN, WAVES
from waves.site import Sector, Sensor, Site
from waves.site.model import digest
from waves.timeline import ALWAYS, FOREVER, Span

Fact = tuple[Triple, Span]


class KnowledgeBase:
    """Facts that share a period share a named graph."""

    def __init__(self, ids: Identifiers, facts: Iterable[Fact]) -> None:
        self.ids = ids
        self.graphs: dict[Span, list[Triple]] = defaultdict(list)
        for triple, period in _coalesce(facts):
            self.graphs[period].append(triple)

    @classmethod
    def of(cls, site: Site, numbers: Mapping[str, int]) -> "KnowledgeBase":
        ids = Identifiers(site.name)
        return cls(ids, _site_facts(site, ids, numbers))

    def graph_name(self, period: Span) -> NamedNode:
        bounds = () if period == Span() else (f"{period.start}_{period.end}",)
        return self.ids.node("graph", "knowledge", *bounds)

    def describe(self, period: Span) -> Iterator[Triple]:
        """The triples that date a graph."""
        for predicate, bound in ((WAVES.validFrom, period.start), (WAVES.validUntil, period.end)):
            if ALWAYS < bound < FOREVER:
                yield Triple(self.graph_name(period), predicate, to_term(bound, Kind.TIME))

    def match(self, patterns: Sequence[str], variables: Sequence[str]) -> Iterator[tuple[list[object], Span]]:
        """The solutions of SPARQL triple patterns, each with the period in which all its facts held."""
        periods = {self.graph_name(period): period for period in self.graphs}
        graphs = [f"?graph{n}" for n in range(len(patterns))]
        body = " ".join(f"GRAPH {graph} {{ {pattern} }}" for graph, pattern in zip(graphs, patterns, strict=True))
        solutions = self._store.query(f"SELECT {' '.join([*variables, *graphs])} {{ {body} }}")
        assert isinstance(solutions, QuerySolutions)
        for solution in solutions:
            terms: list[object] = list(solution)
            period = Span()
            for graph in set(terms[len(variables) :]):
                assert isinstance(graph, NamedNode)
                period &= periods[graph]
            if period:
                yield terms[: len(variables)], period

    @cached_property
    def _store(self) -> Store:
        store = Store()
        for period, triples in self.graphs.items():
            name = self.graph_name(period)
            store.extend(Quad(triple.subject, triple.predicate, triple.object, name) for triple in triples)
        return store


def _coalesce(facts: Iterable[Fact]) -> Iterator[Fact]:
    """Join the periods of a triple that touch, so that no instant sees it twice."""
    periods = defaultdict(list)
    for triple, period in facts:
        periods[triple].append(period)
    for triple, spans in periods.items():
        current, *later = sorted(spans, key=lambda span: span.start)
        for span in later:
            if span.start > current.end:
                yield triple, current
                current = span
            current = Span(current.start, max(current.end, span.end))
        yield triple, current


def _site_facts(site: Site, ids: Identifiers, numbers: Mapping[str, int]) -> Iterator[Fact]:
    node = NamedNode(ids.base)
    yield Triple(node, RDF.type, WAVES.Site), Span()
    yield Triple(node, RDFS.label, Literal(site.name)), Span()
    prefix = ids.prefix("sensor")
    nodes = {sensor.id: NamedNode(prefix + sensor_slug(sensor, numbers[sensor.id])) for sensor in site.sensors}
    for sensor in site.sensors:
        yield from ((triple, sensor.period) for triple in _sensor(sensor, nodes[sensor.id], numbers[sensor.id], ids))
    for sector in site.sectors:
        yield from ((triple, sector.period) for triple in _sector(sector, nodes, ids))


def _sensor(sensor: Sensor, node: NamedNode, number: int, ids: Identifiers) -> Iterator[Triple]:
    entry = sensor.entry
    observed = "volume" if entry.measures == "index" else entry.measures
    statements: list[tuple[NamedNode, Term | str | float | None]] = [
        (RDF.type, SOSA.Sensor),
        (RDF.type, WAVES.CustomerMeter if entry.customer else WAVES[f"{observed.title()}Sensor"]),
        (RDF.type, WAVES.AccumulatingSensor if observed in ("volume", "level") else None),
        (WAVES.number, number),
        (SOSA.observes, WAVES[observed.title()]),
        (QUDT.unit, QUDT_UNITS[observed]),
        (WAVES.locatedIn, ids.node("sector", entry.sector) if entry.sector else None),
        (WAVES.minimumPressure, entry.min_bar),
        (WAVES.excludedBecause, entry.excluded),
    ]
    if not entry.customer:
        statements += [(RDFS.label, sensor.id), (WAVES.node, entry.node), (WAVES.exportUnit, entry.unit)]
        if entry.device:
            device = ids.node("device", entry.device)
            statements.append((WAVES.servedBy, device))
            yield Triple(device, RDF.type, SSN.System)
            yield Triple(device, RDFS.label, Literal(entry.device))
    for predicate, value in statements:
        if value is not None:
            yield Triple(node, predicate, value if isinstance(value, Term) else Literal(value))


def _sector(sector: Sector, sensors: Mapping[str, NamedNode], ids: Identifiers) -> Iterator[Triple]:
    node = ids.node("sector", sector.id)
    yield Triple(node, RDF.type, WAVES.Sector)
    yield Triple(node, RDFS.label, Literal(sector.id))
    yield Triple(node, WAVES.layout, Literal(digest(sorted(sector.weights.items()))[:12]))
    for name, weight in sector.weights.items():
        crossing = NamedNode(f"{node.value}/{sensors[name].value.removeprefix(ids.base)}")
        yield Triple(node, WAVES.boundary, crossing)
        yield Triple(crossing, WAVES.sensor, sensors[name])
        yield Triple(crossing, WAVES.weight, Literal(weight))
