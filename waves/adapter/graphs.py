"""Writes the graphs that rows stand for, a column at a time, in four syntaxes of RDF."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from string import ascii_letters
from typing import Any, Literal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode, Triple

from waves.adapter.cells import joined, texts
from waves.rdf.mapping import Choice, Column, RowMapping, Template, TermMap
from waves.rdf.terms import Kind, concatenate, spell_column, to_term
from waves.rdf.vocabulary import PROV, RDF, XSD
from waves.timeline import TIMESTAMP

Syntax = Literal["turtle", "trig", "nquads", "jsonld"]

# What follows a prefix with no escape, in every parser.
_LOCAL_NAME = "[0-9A-Z_a-z][-0-9A-Z_a-z]*"


@dataclass(frozen=True)
class GraphWriter:
    """The mapping has constant predicates, and its literals are numbers and times."""

    mapping: RowMapping
    prefixes: Mapping[str, str]
    event: Template
    time: Column
    """In a stream file, each row's graph is named by `event` and stamped with this."""

    def text(self, syntax: Syntax, standing: Sequence[Triple], batches: Iterable[pa.Table]) -> Iterator[bytes]:
        """The `standing` triples come first, in the default graph."""
        if syntax == "nquads":
            yield "".join(f"{triple} .\n" for triple in standing).encode()
            yield from (joined(self._quads(rows)) for rows in batches)
        elif syntax == "jsonld":
            nodes = ",".join("\n" + self._standing_node(*each) for each in _by_subject(standing).items())
            yield f'{{"@context": {json.dumps(self._context, indent=2)},\n"@graph": [{nodes}'.encode()
            for number, rows in enumerate(batches):
                yield joined(self._nodes(rows))[0 if number or nodes else 1 :]
            yield b"\n]}\n"
        else:
            yield "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in self.prefixes.items()).encode()
            yield "".join(self._standing_turtle(*each) for each in _by_subject(standing).items()).encode()
            yield from (joined(self._trig(rows) if syntax == "trig" else self._turtle(rows)) for rows in batches)

    def _quads(self, rows: pa.Table) -> pa.Array:
        graph = concatenate("<" + self.event.prefix, rows[self.event.name].combine_chunks(), self.event.suffix + ">")
        stamp = concatenate(graph, f" {PROV.generatedAtTime} ", _literals(self.time, rows), " .\n")
        literals = {each: _literals(each, rows) for _, _, each in self.mapping.triples if isinstance(each, Column)}
        for column, spelt in literals.items():
            rows = rows.drop_columns(column.name).append_column(column.name, spelt)
        as_terms = (
            (subject, predicate, Column(value.name, Kind.TERM) if isinstance(value, Column) else value)
            for subject, predicate, value in self.mapping.triples
        )
        triples = pc.split_pattern(RowMapping(tuple(as_terms)).graphs(rows), " .\n")
        return concatenate(stamp, pc.binary_join(triples, concatenate(" ", graph, " .\n")))

    def _trig(self, rows: pa.Table) -> pa.Array:
        graph, stamp = self._spelt(self.event, rows), self._spelt(self.time, rows)
        stamped = concatenate("\n", graph, f" {self._term(PROV.generatedAtTime)} ", stamp, " .\n")
        return concatenate(stamped, graph, " {", self._turtle(rows), "}\n")

    def _turtle(self, rows: pa.Table) -> pa.Array:
        parts: list[str | pa.Array] = []
        for subject, statements in _by_subject(self.mapping.triples).items():
            (first, value), *others = ((self._term(each), self._spelt(value, rows)) for each, value in statements)
            parts += ["\n", self._spelt(subject, rows), f" {first} ", value]
            parts += [*(concatenate(f" ;\n    {each} ", value).fill_null("") for each, value in others), " .\n"]
        return concatenate(*parts)

    def _standing_turtle(self, subject: Any, statements: list[tuple[Any, Any]]) -> str:
        pairs = (f"{self._term(predicate)} {self._term(value)}" for predicate, value in statements)
        return f"\n{self._term(subject)} " + " ;\n    ".join(pairs) + " .\n"

    def _nodes(self, rows: pa.Table) -> pa.Array:
        def string(term_map: TermMap) -> pa.Array:
            spelt = self._spelt(term_map, rows)
            if isinstance(term_map, Column):
                return pc.ascii_rtrim(spelt, ascii_letters + ":^")
            return concatenate('"', pc.ascii_trim(spelt, "<>"), '"')

        parts: list[str | pa.Array] = []
        for subject, statements in _by_subject(self.mapping.triples).items():
            members = (concatenate(f', "{self._key(each)}": ', string(value)) for each, value in statements)
            parts += [',\n{"@id": ', string(subject), *(each.fill_null("") for each in members), "}"]
        return concatenate(*parts)

    def _standing_node(self, subject: Any, statements: list[tuple[Any, Any]]) -> str:
        node: dict[str, Any] = {"@id": self._name(subject)}
        for predicate, value in statements:
            if isinstance(value, NamedNode):
                member: Any = self._name(value) if predicate == RDF.type else {"@id": self._name(value)}
            else:
                member = {"@value": value.value, "@type": self._name(value.datatype)}
                member = value.value if value.datatype == XSD.string else member
            node.setdefault(self._key(predicate), []).append(member)
        return json.dumps(node, ensure_ascii=False)

    @cached_property
    def _context(self) -> dict[str, Any]:
        """Numbers are typed strings, since JSON-LD would make an integer of 2.0 and round the others."""
        context: dict[str, Any] = dict(self.prefixes)
        for _, predicate, value in self.mapping.triples:
            if predicate != RDF.type:
                literal: Any = isinstance(value, Column) and to_term(0, value.kind)
                context[self._key(predicate)] = {"@type": self._name(literal.datatype) if literal else "@id"}
        return context

    def _spelt(self, term_map: TermMap, rows: pa.Table) -> pa.Array:
        """As Turtle has it."""
        match term_map:
            case Column():
                typed = pc.replace_substring(_literals(term_map, rows), f"^^<{XSD.iri}", "^^xsd:")
                return pc.ascii_rtrim(typed, ">")
            case Template(prefix, name, suffix):
                short, namespace = next(each for each in self.prefixes.items() if prefix.startswith(each[1]))
                local = concatenate(prefix.removeprefix(namespace), rows[name].combine_chunks(), suffix)
                is_plain = pc.match_substring_regex(local, f"^{_LOCAL_NAME}$")
                return pc.if_else(is_plain, concatenate(short + ":", local), concatenate("<" + namespace, local, ">"))
            case Choice(name, options):
                chosen = pc.index_in(rows[name].combine_chunks(), pa.array([value for value, _ in options]))
                return pa.array([self._term(iri) for _, iri in options]).take(chosen)
        return pa.repeat(self._term(term_map), len(rows))

    def _term(self, term: Any) -> str:
        if not isinstance(term, NamedNode):
            return str(term) if term.datatype != XSD.integer else term.value
        for short, namespace in self.prefixes.items():
            if term.value.startswith(namespace) and re.fullmatch(_LOCAL_NAME, local := term.value[len(namespace) :]):
                return "a" if term == RDF.type else f"{short}:{local}"
        return str(term)

    def _name(self, iri: NamedNode) -> str:
        return self._term(iri).strip("<>")

    def _key(self, predicate: Any) -> str:
        return "@type" if predicate == RDF.type else self._name(predicate)


def _literals(column: Column, rows: pa.Table) -> pa.Array:
    """`spell_column` takes each distinct time through Python, and one sensor's are all distinct."""
    if column.kind is not Kind.TIME:
        return spell_column(rows[column.name], column.kind)
    times = texts(rows[column.name].combine_chunks().cast(TIMESTAMP), ZoneInfo("UTC"))
    return concatenate('"', pc.replace_substring(times, "+00:00", "Z"), f'"^^{XSD.dateTime}')


def _by_subject(triples: Iterable[Any]) -> dict[Any, list[tuple[Any, Any]]]:
    statements: dict[Any, list[tuple[Any, Any]]] = {}
    for subject, predicate, value in triples:
        statements.setdefault(subject, []).append((predicate, value))
    return statements
