"""How a column of one kind stands for RDF terms."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Context, Decimal
from enum import Enum
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from waves.rdf.vocabulary import XSD
from waves.timeline import TIMESTAMP, instant, moment

Term = NamedNode | Literal

_STRINGS = (rf"{quote}(?:[^\\]|\\.)*?{quote}" for quote in ('"""', "'''", '"', "'"))
QUOTED = "|".join([*_STRINGS, r"<[^<>\s]*>", "#.*"])
"""Matches the strings, IRIs and comments of a SPARQL text, in which no word or bracket counts."""


class Kind(Enum):
    IRI = "an IRI"
    STRING = "a string"
    BOOLEAN = "a boolean"
    INTEGER = "an integer"
    DECIMAL = "a decimal"
    DOUBLE = "a double"
    TOTAL = "a sum that is an integer when its window is empty"
    DATE = "a date"
    TIME = "a time"
    LOCAL_TIME = "a local time"
    TERM = "a term of any type"
    """Held as its N-Triples text."""

    @property
    def arrow(self) -> pa.DataType:
        return _ARROW[self]


NUMBERS = frozenset({Kind.INTEGER, Kind.DECIMAL, Kind.DOUBLE, Kind.TOTAL})
TIMES = frozenset({Kind.TIME, Kind.LOCAL_TIME})

_ARROW = {
    **dict.fromkeys((Kind.IRI, Kind.STRING), pa.string()),
    **dict.fromkeys((Kind.DECIMAL, Kind.DOUBLE, Kind.TOTAL), pa.float64()),
    **dict.fromkeys(TIMES, TIMESTAMP),
    Kind.BOOLEAN: pa.bool_(),
    Kind.INTEGER: pa.int64(),
    Kind.DATE: pa.date32(),
    Kind.TERM: pa.large_string(),
}
_SPELLINGS = {
    "boolean": "true|false|1|0",
    "integer": r"[+-]?\d{1,19}",
    "decimal": r"[+-]?(\d{1,19}(\.\d{0,18})?|\.\d{1,18})",
    "double": r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|INF)|NaN",
    "date": r"\d{4}-\d\d-\d\d",
    "dateTime": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)",
}
_WIDE = Context(prec=400)
_NOT_FINITE = {"nan": "NaN", "inf": "INF", "-inf": "-INF"}


def to_term(value: Any, kind: Kind) -> Term:
    """A time is an Instant or an aware datetime; every other value is the Python type that one expects."""
    match kind:
        case Kind.IRI:
            return NamedNode(value)
        case Kind.TERM:
            term: Term = parse_terms([value])[0]
            return term
        case Kind.DECIMAL:
            return Literal(
                f"{Decimal(repr(value)).quantize(Decimal('1e-18'), context=_WIDE).normalize(_WIDE):f}",
                datatype=XSD.decimal,
            )
        case Kind.DOUBLE | Kind.TOTAL:
            text = repr(float(value))
            return Literal(_NOT_FINITE.get(text, text), datatype=XSD.double)
        case Kind.DATE:
            return Literal(str(value), datatype=XSD.date)
        case Kind.TIME | Kind.LOCAL_TIME:
            time = value if isinstance(value, datetime) else moment(value)
            return Literal(time.isoformat().replace("+00:00", "Z"), datatype=XSD.dateTime)
    return Literal(value)


def from_term(term: object) -> tuple[Any, Kind]:
    """The value and kind of a term. Raises ValueError for one that no column can hold."""
    if isinstance(term, NamedNode):
        return term.value, Kind.IRI
    if isinstance(term, Literal):
        text, datatype = term.value, term.datatype.value.removeprefix(XSD.iri)
        # Python reads more spellings than XML Schema allows, such as 1_000.
        match datatype if re.fullmatch(_SPELLINGS.get(datatype, ".*"), text, re.S | re.A) else None:
            case "string":
                return text, Kind.STRING
            case "boolean":
                return text in ("true", "1"), Kind.BOOLEAN
            case "integer" if abs(int(text)) < 2**63:
                return int(text), Kind.INTEGER
            case "decimal":
                return float(text), Kind.DECIMAL
            case "double":
                return float(text), Kind.DOUBLE
            case "date":
                return date.fromisoformat(text), Kind.DATE
            case "dateTime":
                return instant(datetime.fromisoformat(text)), Kind.TIME
    raise ValueError(term)


def parse_terms(texts: Iterable[str]) -> list[Any]:
    """Read terms as N-Triples writes them. A blank node keeps its label."""
    lines = "".join(f"<a:s> <a:p> {text} .\n" for text in texts)
    return [quad.object for quad in parse(lines, RdfFormat.N_TRIPLES, lenient=True)]


def spell_column(values: pa.Array | pa.ChunkedArray, kind: Kind) -> pa.Array:
    """Each value's term as N-Triples writes it. A null stays null."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    match kind:
        case Kind.TERM:
            return values
        case Kind.IRI:
            return concatenate("<", values, ">")
        case Kind.INTEGER:
            return concatenate('"', values, f'"^^{XSD.integer}')
        case Kind.DOUBLE | Kind.TOTAL:
            text = pc.replace_substring(pc.utf8_upper(values.cast(pa.string())), "NAN", "NaN")
            return concatenate('"', text, f'"^^{XSD.double}')
    distinct = values.dictionary_encode()
    terms = [str(to_term(value, kind)) for value in distinct.dictionary.to_pylist()]
    return pa.array(terms, pa.large_string()).take(distinct.indices)


def concatenate(*parts: str | pa.Array | pa.ChunkedArray) -> pa.Array:
    """Row by row. A null in any part makes the row null."""
    texts = [(pa.scalar(part) if isinstance(part, str) else part).cast(pa.large_string()) for part in (*parts, "")]
    return pc.binary_join_element_wise(*texts)


def column_value(term: Term) -> tuple[Any, Kind]:
    """As `from_term`, but it also refuses what a column would change: a time's offset, or a long decimal's digits."""
    value, kind = from_term(term)
    loses_offset = kind is Kind.TIME and not re.search(r":\d\d(\.\d{1,6})?(Z|[+-]00:00)$", term.value)
    if loses_offset or (kind is Kind.DECIMAL and Decimal(repr(value)) != Decimal(term.value)):
        raise ValueError(term)
    return value, kind
