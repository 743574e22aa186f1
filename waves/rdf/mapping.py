"""Says which graph a row stands for. The compiler reads a mapping to turn patterns into columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import BlankNode, NamedNode, Triple

from waves.rdf.identifiers import Identifiers
from waves.rdf.terms import Kind, Term, concatenate, spell_column, to_term
from waves.rdf.vocabulary import PROV, QUDT, QUDT_UNITS, RDF, SOSA, WAVES

Row = Mapping[str, Any]
_SUBJECT = NamedNode, BlankNode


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
TripleMap = tuple[TermMap, TermMap, TermMap]


@dataclass(frozen=True)
class RowMapping:
    triples: tuple[TripleMap, ...]

    def graph(self, row: Row) -> Iterator[Triple]:
        about, subject = None, None
        for subject_map, predicate_map, value_map in self.triples:
            if (value := _term(value_map, row)) is None:
                continue
            if subject_map is not about:
                about, subject = subject_map, _term(subject_map, row)
            if isinstance(subject, _SUBJECT) and isinstance(predicate := _term(predicate_map, row), NamedNode):
                yield Triple(subject, predicate, value)

    def graphs(self, rows: pa.Table) -> pa.Array:
        """Each row's graph in N-Triples, made a column at a time."""
        spelt = {term_map: _spell(term_map, rows) for triple in self.triples for term_map in triple}
        lines = [pa.repeat("", len(rows))]
        for triple in self.triples:
            subject, predicate, value = (spelt[term_map] for term_map in triple)
            # CONSTRUCT leaves out a triple with an unbound variable, or with a literal for a subject (§16.2).
            valid = pc.and_not(pc.starts_with(predicate, "<"), pc.match_substring_regex(subject, '^("|<<)'))
            lines.append(
                pc.if_else(valid, concatenate(subject, " ", predicate, " ", value, " .\n"), None).fill_null("")
            )
        return concatenate(*lines)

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


def _spell(term_map: TermMap, rows: pa.Table) -> pa.Array:
    match term_map:
        case Column(name, kind):
            return spell_column(rows[name], kind)
        case Template(prefix, name, suffix):
            return concatenate("<" + prefix, rows[name].combine_chunks(), suffix + ">")
        case Choice(name, options):
            chosen = pc.index_in(rows[name].combine_chunks(), pa.array([value for value, _ in options]))
            return pa.array([str(iri) for _, iri in options]).take(chosen)
        case Absent():
            return pa.nulls(len(rows), pa.string())
    return pa.repeat(str(term_map), len(rows))


def choice_of(column: str, *values: str) -> Choice:
    """Maps "not_assessable" to waves:NotAssessable."""
    return Choice(column, tuple((value, WAVES[value.title().replace("_", "")]) for value in values))


def observation_mapping(ids: Identifiers) -> RowMapping:
    """A reading, as `sql/lake/observed.sql` gives it, is one SOSA observation."""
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
            (observation, WAVES.duration, Column("duration", Kind.DOUBLE, nullable=True)),
            (observation, WAVES.quality, choice_of("quality", "good", "estimated", "suspect", "filled")),
            (observation, PROV.wasDerivedFrom, Template(ids.prefix("delivery"), "delivery")),
            (observation, SOSA.hasSimpleResult, value),
            (observation, SOSA.hasResult, result),
            (result, RDF.type, QUDT.QuantityValue),
            (result, QUDT.numericValue, value),
            (result, QUDT.unit, Choice("measures", tuple(QUDT_UNITS.items()))),
        )
    )
