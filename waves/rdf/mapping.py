"""Says which graph a row stands for. The compiler reads a mapping to turn patterns into columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pyoxigraph import NamedNode, Triple

from waves.rdf.identifiers import Identifiers
from waves.rdf.terms import Kind, Term, to_term
from waves.rdf.vocabulary import PROV, QUDT, QUDT_UNITS, RDF, SOSA, WAVES

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Column:
    """The value of a column. A null gives no triple."""

    name: str
    kind: Kind
    nullable: bool = False


@dataclass(frozen=True)
class Template:
    """An IRI around the text of a column. If `unique`, no two rows give the same one."""

    prefix: str
    name: str
    suffix: str = ""
    unique: bool = False
    nullable: bool = False


@dataclass(frozen=True)
class Choice:
    """One of a few IRIs, chosen by the text of a column."""

    name: str
    options: tuple[tuple[str, NamedNode], ...]


@dataclass(frozen=True)
class Absent:
    """A place in a CONSTRUCT template that no result fills."""


TermMap = Term | Column | Template | Choice | Absent
TripleMap = tuple[TermMap, NamedNode, TermMap]


@dataclass(frozen=True)
class RowMapping:
    triples: tuple[TripleMap, ...]

    def graph(self, row: Row) -> Iterator[Triple]:
        for subject_map, predicate, object_map in self.triples:
            subject, value = _term(subject_map, row), _term(object_map, row)
            if isinstance(subject, NamedNode) and value is not None:
                yield Triple(subject, predicate, value)

    def objects(self, predicate: NamedNode) -> list[TermMap]:
        return [value for _, each, value in self.triples if each == predicate]


def _term(term_map: TermMap, row: Row) -> Term | None:
    if isinstance(term_map, Term):
        return term_map
    if isinstance(term_map, Absent) or (value := row.get(term_map.name)) is None:
        return None
    match term_map:
        case Column():
            return to_term(value, term_map.kind)
        case Template():
            return NamedNode(f"{term_map.prefix}{value}{term_map.suffix}")
    return dict(term_map.options)[value]


def choice_of(column: str, *values: str) -> Choice:
    """Maps "not_assessable" to waves:NotAssessable."""
    return Choice(column, tuple((value, WAVES[value.title().replace("_", "")]) for value in values))


def observation_mapping(ids: Identifiers) -> RowMapping:
    """A reading, as `sql/lake/readings.sql` gives it, is one SOSA observation."""
    observation = Template(ids.prefix("observation") + "E-", "event", unique=True)
    result = Template(observation.prefix, "event", "_result", unique=True)
    value = Column("value", Kind.DOUBLE)
    return RowMapping(
        (
            (observation, RDF.type, SOSA.Observation),
            (observation, SOSA.madeBySensor, Template(ids.prefix("sensor"), "sensor")),
            (observation, SOSA.observedProperty, choice_of("measures", *QUDT_UNITS)),
            (observation, SOSA.resultTime, Column("time", Kind.TIME)),
            (observation, WAVES.intervalStart, Column("since", Kind.TIME, nullable=True)),
            (observation, WAVES.quality, choice_of("quality", "good", "estimated", "suspect", "filled")),
            (observation, PROV.wasDerivedFrom, Template(ids.prefix("delivery"), "delivery")),
            (observation, SOSA.hasSimpleResult, value),
            (observation, SOSA.hasResult, result),
            (result, RDF.type, QUDT.QuantityValue),
            (result, QUDT.numericValue, value),
            (result, QUDT.unit, Choice("measures", tuple(QUDT_UNITS.items()))),
        )
    )
