"""What a query is planned against, and what its passes share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
from pyoxigraph import NamedNode, Triple

from waves.query.algebra import Node, Var, Window
from waves.query.endpoints import Endpoints
from waves.query.entailed import EntailedMapping, entail
from waves.query.streams import Stream
from waves.rdf.knowledge import KnowledgeBase
from waves.timeline import Calendar


@dataclass(frozen=True)
class Environment:
    """All that a query can name. Streams and static graphs go by their IRIs."""

    streams: Mapping[str, Stream]
    knowledge: KnowledgeBase
    calendar: Calendar
    endpoints: Endpoints = field(default_factory=Endpoints)
    graphs: Mapping[NamedNode, Sequence[Triple]] = field(default_factory=dict)
    looked_up: dict[tuple[str, ...], tuple[list[Var], Node, dict[str, pa.Table]]] = field(
        default_factory=dict, init=False, compare=False
    )
    """The knowledge base's answers, by the text of their patterns."""


@dataclass(frozen=True)
class Context:
    """What the passes know of one query, with its windows by name. `tables` collects what they compute."""

    environment: Environment
    windows: Mapping[str, Window]
    tables: dict[str, pa.Table] = field(default_factory=dict)

    def stream(self, window: str) -> Stream:
        return self.environment.streams[self.windows[window].stream]

    def mapping(self, window: str) -> EntailedMapping | None:
        mapping = self.stream(window).mapping
        return entail(mapping, self.environment.knowledge) if mapping else None
