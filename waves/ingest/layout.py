"""What each column of a sheet holds, whether it was detected or a `[[sources]]` entry says so."""

from dataclasses import dataclass
from datetime import tzinfo

from waves.ingest.header import Header


@dataclass(frozen=True)
class Values:
    """A column of readings, with the columns that give their unit and quality. In a long sheet, its tag, if any,
    is the end of each sensor's name."""

    column: int
    tag: str
    unit: str
    declared: bool
    """One that is not may hold remarks, so its text is no mistake."""
    unit_column: int | None
    quality_column: int | None


@dataclass(frozen=True)
class TimePart:
    """A column of the stamp, and what to replace in it before the parts are joined by spaces."""

    column: int
    pattern: str = ""
    replacement: str = ""
    midnight_ends: bool = False
    """Its 00:00 is 24:00."""


@dataclass(frozen=True)
class Layout:
    """Columns go by position. A wide sheet names sensors in its header, and a long one in the columns `sensor`."""

    header: Header
    width: int
    time: list[TimePart]
    """The date first."""
    zone_column: int | None
    zone: tzinfo | None
    sensor: list[int]
    values: list[Values]
    named_by: str
    """Where no column names the sensor: "title", "sheet" or "file"."""
