"""What a site says of its network, as facts: `site.toml`, and the RDF files under `knowledge/`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from waves.digests import digest
from waves.errors import InputError
from waves.rdf.documents import line_of, read_quads
from waves.rdf.identifiers import Identifiers, sensor_slug
from waves.rdf.terms import Term
from waves.rdf.vocabulary import PREFIXES, QUDT, QUDT_UNITS, RDF, RDFS, SOSA, SSN, WAVES
from waves.site import Sector, Sensor, Site
from waves.timeline import Span

Fact = tuple[Triple, Span]

_RDF_FILES = (".ttl", ".nt", ".rdf", ".owl", ".jsonld", ".trig", ".nq")


def site_facts(site: Site, numbers: Mapping[str, int]) -> Iterator[Fact]:
    ids = Identifiers(site.name)
    node = NamedNode(ids.base)
    yield Triple(node, RDF.type, WAVES.Site), Span()
    yield Triple(node, RDFS.label, Literal(site.name)), Span()
    prefix = ids.prefix("sensor")
    nodes = {sensor.id: NamedNode(prefix + sensor_slug(sensor, numbers[sensor.id])) for sensor in site.sensors}
    for sensor in site.sensors:
        yield from ((triple, sensor.period) for triple in _sensor(sensor, nodes[sensor.id], numbers[sensor.id], ids))
    for sector in site.sectors:
        yield from ((triple, sector.period) for triple in _sector(sector, nodes, ids))


def class_of(sensor: Sensor) -> NamedNode:
    return WAVES.CustomerMeter if sensor.entry.customer else WAVES[f"{sensor.entry.observes.title()}Sensor"]


def _sensor(sensor: Sensor, node: NamedNode, number: int, ids: Identifiers) -> Iterator[Triple]:
    entry = sensor.entry
    observed = entry.observes
    statements: list[tuple[NamedNode, Term | str | float | None]] = [
        (RDF.type, SOSA.Sensor),
        (RDF.type, class_of(sensor)),
        (RDF.type, WAVES.AccumulatingSensor if observed in ("volume", "level") else None),
        (WAVES.number, number),
        (SOSA.observes, WAVES[observed.title()]),
        (QUDT.unit, QUDT_UNITS[observed]),
        (WAVES.locatedIn, ids.node("sector", entry.sector) if entry.sector else None),
        (WAVES.minimumPressure, entry.min_bar),
        (WAVES.maximumPressure, entry.max_bar),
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
    for name in sector.entry.inlets:
        yield Triple(sensors[name], WAVES.feeds, node)
    for name in sector.entry.outlets:
        yield Triple(node, WAVES.feeds, sensors[name])


def exclusion(ids: Identifiers, sensor: str, reason: str, period: Span) -> Fact:
    """`sensor` is what its IRI ends in."""
    return Triple(NamedNode(ids.prefix("sensor") + sensor), WAVES.excludedBecause, Literal(reason)), period


def knowledge_files(site: Site) -> list[Path]:
    return sorted(each for each in (site.folder / "knowledge").glob("[!.]*") if each.suffix.lower() in _RDF_FILES)


def site_documents(site: Site) -> Iterator[tuple[Path, list[Triple]]]:
    """The files under `knowledge/`. A blank node gets a name that is the same on every run."""
    ids = Identifiers(site.name)
    for file in knowledge_files(site):
        triples: list[Any] = [tuple(quad.triple) for quad in read_quads(file, ids.base)]
        blanks = dict.fromkeys(term for triple in triples for term in triple if isinstance(term, BlankNode))
        names = {blank: ids.node("blank", file.name, str(number)) for number, blank in enumerate(blanks)}
        yield file, [renamed(Triple(*triple), names) for triple in triples]


def renamed(triple: Triple, names: Mapping[Any, NamedNode]) -> Triple:
    terms: list[Any] = [names.get(term, term) for term in triple]
    return Triple(*terms)


def merge_names(
    names: dict[NamedNode, NamedNode], one: NamedNode, other: NamedNode, ids: Identifiers, file: Path
) -> None:
    """Things that are owl:sameAs keep one name, the site's if it has one. With two, a meter would count twice."""

    def is_ours(node: NamedNode) -> bool:
        return node.value.startswith((ids.prefix("sensor"), ids.prefix("sector"), *PREFIXES.values()))

    kept, alias = sorted(
        (names.get(node, node) for node in (one, other)), key=lambda node: (not is_ours(node), node.value)
    )
    if kept == alias:
        return
    if is_ours(alias):
        cause = (
            f"owl:sameAs makes one thing of {kept} and {alias}. Give a sensor its other tags with aliases in site.toml."
        )
        raise InputError(cause, file, line_of(file, "sameAs"))
    names |= {each: kept for each, name in names.items() if name == alias} | {alias: kept}
