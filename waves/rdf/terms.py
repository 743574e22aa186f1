"""How a column of one kind stands for RDF terms."""

from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Any

import pyarrow as pa
from pyoxigraph import Literal, NamedNode

from waves.rdf.vocabulary import XSD
from waves.timeline import TIMESTAMP, instant, moment

Term = NamedNode | Literal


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
}
_NOT_FINITE = {"nan": "NaN", "inf": "INF", "-inf": "-INF"}


def to_term(value: Any, kind: Kind) -> Term:
    """A time is an Instant or an aware datetime; every other value is the Python type that one expects."""
    match kind:
        case Kind.IRI:
            return NamedNode(value)
        case Kind.DECIMAL:
            return Literal(f"{Decimal(repr(value)):f}", datatype=XSD.decimal)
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
        text = term.value
        match term.datatype.value.removeprefix(XSD.iri):
            case "string":
                return text, Kind.STRING
            case "boolean" if text in ("true", "false", "1", "0"):
                return text in ("true", "1"), Kind.BOOLEAN
            case "integer" if abs(int(text)) < 2**63:
                return int(text), Kind.INTEGER
            case "decimal":
                return float(text), Kind.DECIMAL
            case "double":
                return float(text), Kind.DOUBLE
            case "date":
                return date.fromisoformat(text), Kind.DATE
            case "dateTime" if datetime.fromisoformat(text).tzinfo:
                return instant(datetime.fromisoformat(text)), Kind.TIME
    raise ValueError(term)
