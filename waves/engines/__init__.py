"""The interface to a stream engine. Engines plug in by the entry point `waves.engines` (WAVES §4.2.2)."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Protocol

from waves.clock import Clock
from waves.errors import InputError
from waves.filters import FilterGraph, State, Step
from waves.lake import Lake
from waves.query import Backend
from waves.site import Site


@dataclass(frozen=True)
class Replay:
    """Run `graph` from `state` over the lake's readings, one step for each watermark that `clock` releases."""

    graph: FilterGraph
    lake: Lake
    state: State
    clock: Clock
    folder: Path
    """For the engine's checkpoints. After a crash, the same replay of the same inputs is given the same folder."""


class Engine(Protocol):
    name: str
    streams: bool
    """Whether it is meant for small steps. One that is not takes the largest that fit in memory, unless it is paced."""

    def warm_up(self, site: Site) -> None:
        """Begin a slow start, and return at once. If it fails, `replay` tells."""

    def replay(self, replay: Replay) -> Iterator[Step]:
        """Yield every step once, in order, with those that a checkpoint already holds.

        A step sees only readings stamped before its watermark. The engine commits nothing to the lake, so after a
        failure the days that its caller had not committed are simply replayed.
        """

    def backend(self, site: Site | None, scratch: Path) -> AbstractContextManager[Backend]:
        """For a query on stream files, which needs no lake."""


def load_engine(name: str, others: Sequence[str] = ()) -> Engine:
    """`others` are the names that the caller accepts besides."""
    engines = entry_points(group="waves.engines")
    if name not in engines.names:
        raise InputError(f'there is no engine "{name}". Choose {" or ".join(sorted([*engines.names, *others]))}.')
    engine: Engine = engines[name].load()()
    return engine
