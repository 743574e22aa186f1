"""The converter (WAVES §4.1): readings as SOSA observations, with what the shapes need to know of their sensors."""

from collections.abc import Iterator, Mapping
from typing import BinaryIO

import duckdb
import pyarrow as pa
from pyoxigraph import NamedNode, Triple

from waves.adapter.graphs import GraphWriter, Syntax
from waves.rdf.identifiers import Identifiers
from waves.rdf.mapping import Choice, Column, RowMapping, Template, observation_mapping
from waves.rdf.network import site_facts
from waves.rdf.terms import Kind
from waves.rdf.vocabulary import PREFIXES, QUDT, RDF, RDFS, SOSA, WAVES
from waves.site import Site

# An observation takes 3 kB in N-Quads.
_ROWS_AT_ONCE = 2**13
_OF_A_SENSOR = (RDF.type, RDFS.label, WAVES.number, SOSA.observes, QUDT.unit, WAVES.locatedIn)
_CLASSES = {SOSA.observedProperty: SOSA.ObservableProperty, WAVES.quality: WAVES.Quality}


def write_observations(
    db: duckdb.DuckDBPyConnection,
    site: Site,
    numbers: Mapping[str, int],
    delivery: str,
    syntax: Syntax,
    output: BinaryIO,
) -> None:
    """The table `readings` of `db`, in time order. `numbers` are the sensors', and `delivery` names the export."""
    ids = Identifiers(site.name)
    mapping = observation_mapping(ids)
    last_seen = dict(db.sql("SELECT sensor, max(time) FROM readings GROUP BY sensor").fetchall())
    standing = [*_choices(mapping), *_sensors(site, numbers, last_seen)] if last_seen else []
    prefixes = {name: PREFIXES[name] for name in ("waves", "sosa", "qudt", "unit", "prov", "rdf", "rdfs", "xsd")}
    prefixes |= {kind: ids.prefix(kind) for kind in ("sensor", "sector", "delivery", "observation", "event")}
    writer = GraphWriter(mapping, prefixes, Template(ids.prefix("event") + "E-", "event"), Column("time", Kind.TIME))
    batches = db.sql("SELECT * EXCLUDE (delivery) FROM readings ORDER BY time, event").to_arrow_reader(_ROWS_AT_ONCE)
    tables = (pa.table(rows).append_column("delivery", pa.repeat(delivery, len(rows))) for rows in batches)
    output.writelines(writer.text(syntax, standing, tables))


def _choices(mapping: RowMapping) -> Iterator[Triple]:
    for _, predicate, value in mapping.triples:
        if isinstance(value, Choice) and isinstance(predicate, NamedNode) and predicate in _CLASSES:
            yield from (Triple(iri, RDF.type, _CLASSES[predicate]) for _, iri in value.options)


def _sensors(site: Site, numbers: Mapping[str, int], last_seen: Mapping[str, int]) -> Iterator[Triple]:
    """Each as it stood at its last reading, and from site.toml alone: a user's own RDF could name a customer."""
    prefix = Identifiers(site.name).prefix("sensor")
    times: dict[object, int] = {NamedNode(prefix + sensor): time for sensor, time in last_seen.items()}
    for triple, period in site_facts(site, numbers):
        time = times.get(triple.subject)
        if time is not None and period.start <= time < period.end and triple.predicate in _OF_A_SENSOR:
            yield triple
