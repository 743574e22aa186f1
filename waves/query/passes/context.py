from dataclasses import dataclass, field

import pyarrow as pa

from waves.query.streams import Stream
from waves.rdf.knowledge import KnowledgeBase


@dataclass(frozen=True)
class Context:
    """What the passes know, with each window's stream by the window's name. `tables` collects what they compute."""

    streams: dict[str, Stream]
    knowledge: KnowledgeBase
    tables: dict[str, pa.Table] = field(default_factory=dict)
