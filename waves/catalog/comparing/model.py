"""How two versions differ. Counts are of the whole, and lists have only the first examples."""

from dataclasses import dataclass, field
from typing import Any, Literal

from waves.timeline import Instant

MOST_EXAMPLES, MOST_DAYS, MOST_LINES = 20, 100, 200


@dataclass(frozen=True)
class Change:
    """Of a property, a cell or a column's type."""

    name: str
    before: Any
    after: Any


@dataclass(frozen=True)
class SensorDay:
    sensor: str
    day: str
    added: int
    removed: int
    changed: int
    largest_change: float | None


@dataclass(frozen=True)
class ChangedReading:
    sensor: str
    read_at: Instant
    unit: str
    before: float | None
    after: float | None
    quality_before: str | None
    quality_after: str | None


@dataclass(frozen=True)
class ReadingChanges:
    added: int
    removed: int
    changed: int
    same: int
    sensor_days: int
    """How many differ, of which `days` has the first."""
    days: list[SensorDay]
    examples: list[ChangedReading]


@dataclass(frozen=True)
class ChangedRow:
    change: Literal["added", "removed", "changed"]
    key: str | None
    cells: list[Change]


@dataclass(frozen=True)
class TableChanges:
    """Rows are compared on the columns that both have, in any order."""

    name: str
    added_columns: list[str]
    removed_columns: list[str]
    retyped_columns: list[Change]
    key: str | None
    """The column by which rows are matched. With none, a changed row counts as one removed and one added."""
    added: int
    removed: int
    changed: int
    same: int
    examples: list[ChangedRow]


@dataclass(frozen=True)
class LineChanges:
    added: int
    removed: int
    lines: list[str]
    """As in a unified diff."""
    has_more: bool


@dataclass
class Comparison:
    before: str
    after: str
    is_identical: bool
    by: Literal["readings", "rows", "lines", "properties"] = "properties"
    properties: list[Change] = field(default_factory=list)
    readings: ReadingChanges | None = None
    tables: list[TableChanges] = field(default_factory=list)
    text: LineChanges | None = None
    notes: list[str] = field(default_factory=list)
    """What the comparison could not see."""
