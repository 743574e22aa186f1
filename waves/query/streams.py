"""A stream as the compiler sees it: a table, and the graph that each row stands for."""

from dataclasses import dataclass

from waves.rdf.identifiers import Identifiers
from waves.rdf.mapping import RowMapping, observation_mapping
from waves.rdf.vocabulary import QUDT_UNITS

READINGS = "readings"


@dataclass(frozen=True)
class Stream:
    """A reading happens at its `time`. A rule's result happens in the last microsecond of its window, so that a
    window with the same end holds it: the hour before midnight then counts in its own day."""

    table: str
    mapping: RowMapping
    measures: str | None = None
    empty: bool = False


def reading_streams(ids: Identifiers) -> dict[str, Stream]:
    """By IRI: all readings, and one stream for each observed property (WAVES §4.5)."""
    mapping = observation_mapping(ids)
    streams = {ids.stream(measures): Stream(READINGS, mapping, measures) for measures in QUDT_UNITS}
    return {ids.stream(READINGS): Stream(READINGS, mapping), **streams}
