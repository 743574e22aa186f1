"""What the filter graph asks of a detector."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa
from pyoxigraph import NamedNode

from waves.results import Alert
from waves.timeline import Instant


@dataclass(frozen=True)
class Detection:
    state: pa.Table
    """All that the detector remembers. Its size follows the number of series, not the length of their history."""
    evidence: pa.Table
    """What it made of each event, for the report's charts."""
    alerts: list[Alert]
    """Those still open, and those that ended during the step."""


class Detector(Protocol):
    """A pure function of its state and its input. It stores nothing, so a crash loses nothing that a rerun lacks."""

    @property
    def name(self) -> str: ...

    @property
    def state_format(self) -> int:
        """Stored with the state, which is never read under another."""

    @property
    def reads(self) -> Mapping[str, tuple[NamedNode, pa.DataType]]:
        """The columns that it wants, each with the property of the input stream that fills it."""

    def step(self, state: pa.Table | None, events: pa.Table, until: Instant) -> Detection:
        """Take the events up to `until`, in time order. Two steps give what one step over both would."""
