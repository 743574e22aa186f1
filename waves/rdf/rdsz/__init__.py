"""RDSZ (WAVES §4.4), in which streams of graphs travel. docs/reference/rdsz.md gives the format."""

from waves.rdf.rdsz.codec import Codec
from waves.rdf.rdsz.graphs import Event
from waves.rdf.rdsz.limits import (
    MOST_CELLS,
    MOST_EVENTS,
    MOST_EXPANDED,
    MOST_INFLATED,
    MOST_NESTING,
    MOST_TRIPLES,
    TooLarge,
    Undecodable,
)
from waves.rdf.rdsz.stores import Contexts, LocalContexts, name_of

__all__ = [
    "MOST_CELLS",
    "MOST_EVENTS",
    "MOST_EXPANDED",
    "MOST_INFLATED",
    "MOST_NESTING",
    "MOST_TRIPLES",
    "Codec",
    "Contexts",
    "Event",
    "LocalContexts",
    "TooLarge",
    "Undecodable",
    "name_of",
]
