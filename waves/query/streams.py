"""A stream as the planner sees it: a table, which of its rows count, and the graph that each stands for."""

from dataclasses import dataclass
from pathlib import Path

from waves.rdf.identifiers import Identifiers
from waves.rdf.mapping import RowMapping, observation_mapping
from waves.rdf.vocabulary import QUDT_UNITS
from waves.timeline import Span

READINGS = "readings"


@dataclass(frozen=True)
class OfSensors:
    """The readings of some sensors, each by what its IRI ends in, and for a period."""

    sensors: tuple[tuple[str, Span], ...]


@dataclass(frozen=True)
class Uniform:
    """Keeps each reading with one probability. A hash of its sensor and time decides, so every run keeps the same."""

    share: float
    seed: int


@dataclass(frozen=True)
class Periodic:
    """Keeps each sensor's first reading in each period."""

    length: int


Narrowing = OfSensors | Uniform | Periodic


@dataclass(frozen=True)
class Stream:
    """A reading happens at its `time`. A rule's result happens in the last microsecond of its window, so that a
    window with the same end holds it: the hour before midnight then counts in its own day."""

    table: str
    mapping: RowMapping | None
    """None for arbitrary graphs, whose events lie in `file`."""
    measures: str | None = None
    narrowings: tuple[Narrowing, ...] = ()
    empty: bool = False
    file: Path | None = None

    @property
    def look_back(self) -> int:
        """How far before a window the rows lie that decide what it holds."""
        return sum(each.length for each in self.narrowings if isinstance(each, Periodic))


def reading_streams(ids: Identifiers) -> dict[str, Stream]:
    """By IRI: all readings, and one stream for each observed property (WAVES §4.5)."""
    mapping = observation_mapping(ids)
    streams = {ids.stream(measures): Stream(READINGS, mapping, measures) for measures in QUDT_UNITS}
    return {ids.stream(READINGS): Stream(READINGS, mapping), **streams}
