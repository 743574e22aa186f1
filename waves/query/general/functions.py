"""The functions that WAVES adds to SPARQL, for Oxigraph. A function that returns None has failed."""

from collections.abc import Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from pyoxigraph import Literal, NamedNode

from waves.rdf.terms import Kind, to_term
from waves.rdf.vocabulary import WAVES, XSD
from waves.timeline import MILLISECOND, SECOND, Span, instant

Functions = dict[NamedNode, Callable[..., Any]]


def functions(zone: ZoneInfo, evaluation: Span | None) -> Functions:
    def on_a_time(function: Callable[[datetime], Any]) -> Callable[[Any], Any]:
        return lambda term: (time := _time(term, zone)) and function(time)

    def latest(*terms: Any) -> Any:
        return max((term for term in terms if term != WAVES.unbound), key=lambda term: _time(term, zone), default=None)  # type: ignore[arg-type, return-value]

    return {
        WAVES.localTime: on_a_time(lambda time: to_term(time.astimezone(zone), Kind.LOCAL_TIME)),
        WAVES.seconds: on_a_time(lambda time: Literal(instant(time) / SECOND)),
        WAVES.milliseconds: on_a_time(lambda time: Literal(instant(time) // MILLISECOND)),
        WAVES.windowStart: lambda: None if evaluation is None else to_term(evaluation.start, Kind.TIME),
        WAVES.windowEnd: lambda: None if evaluation is None else to_term(evaluation.end, Kind.TIME),
        WAVES.latest: latest,
        WAVES.solution: lambda *terms: Literal(" ".join(map(str, terms))),
    }


def _time(term: Any, zone: ZoneInfo) -> datetime | None:
    if not isinstance(term, Literal) or term.datatype != XSD.dateTime:
        return None
    try:
        time = datetime.fromisoformat(term.value)
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=zone)
