"""A rule: a continuous query under a name, and how others read its results."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyoxigraph import Literal, NamedNode

from waves.errors import InputError
from waves.query import Plan
from waves.rdf.mapping import Absent, Column
from waves.rdf.terms import NUMBERS, Kind, Term, from_term, parse_terms, spell_column
from waves.rdf.vocabulary import XSD
from waves.results import END, START
from waves.timeline import TIMESTAMP

_TYPE_NAMES = {
    pa.string(): "an IRI or a string",
    pa.float64(): "a number",
    pa.bool_(): "a boolean",
    TIMESTAMP: "a time",
}


def rule_table(name: str) -> str:
    return "rule_" + name.replace("-", "_")


@dataclass(frozen=True)
class Rule:
    name: str
    file: Path
    text: str
    """In RSP-QL, also where the user wrote one line. A summary has only its statement."""
    plan: Plan

    @property
    def table(self) -> str:
        return rule_table(self.name)

    def select(self, results: pa.Table, wanted: Mapping[str, tuple[NamedNode, pa.DataType]]) -> pa.Table:
        """Read results by the properties that the rule constructs, whatever it calls its variables."""
        columns = {END: results[END], START: results[START]}
        for name, (predicate, expected) in wanted.items():
            label = "waves:" + predicate.value.partition("#")[2]
            source, *others = (self.plan.mapping and self.plan.mapping.objects(predicate)) or [Absent()]
            if others:
                raise InputError(f"{label} is constructed twice. Write one rule for each.", self.file)
            try:
                if isinstance(source, Term):
                    columns[name] = pa.repeat(pa.scalar(_value(source, expected), expected), len(results))
                elif isinstance(source, Column):
                    columns[name] = _converted(results[source.name], source.kind, expected)
                else:
                    columns[name] = pa.nulls(len(results), expected)
            except ValueError as error:
                raise InputError(f"{label} must be {_TYPE_NAMES[expected]}, not {error}.", self.file) from None
        return pa.table(columns)


def _converted(values: pa.ChunkedArray, kind: Kind, expected: pa.DataType) -> pa.Array | pa.ChunkedArray:
    if kind is Kind.TERM:
        distinct = spell_column(values, kind).dictionary_encode()
        terms = parse_terms(distinct.dictionary.to_pylist())
        return pa.array([_value(term, expected) for term in terms], expected).take(distinct.indices)
    if kind.arrow != expected and not (kind in NUMBERS and expected == pa.float64()):
        raise ValueError(kind.value)
    return values.cast(expected, safe=False)


def _value(term: Any, expected: pa.DataType) -> Any:
    if expected == pa.float64() and isinstance(term, Literal) and term.datatype not in (XSD.string, XSD.boolean):
        with suppress(ValueError):
            return float(term.value)
    value, kind = from_term(term)
    if kind.arrow != expected:
        raise ValueError(kind.value)
    return value
