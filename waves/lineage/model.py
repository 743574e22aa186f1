"""What a lineage and an impact say. Both are bounded, whatever the size of the lake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from waves.timeline import Instant

Role = Literal[
    "evidence",
    "baseline",
    "day",
    "previous",
    "alert",
    "readings",
    "live",
    "corrects",
    "rule",
    "settings",
    "equivalent",
    "model",
    "run",
]
"""What a parent is to its child, in the order in which a lineage lists them. Other objects may have other roles.

`equivalent` stands in for settings that were not kept: a later file that describes the same sensors and sectors.
"""


@dataclass(frozen=True)
class Entry:
    """A version. One that is `hidden` holds customers' data, and shows only its kind and its hash."""

    kind: str
    sha256: str | None
    hidden: bool = False
    name: str | None = None
    version: int | None = None
    reference: str | None = None
    created_at: Instant | None = None
    is_latest: bool = True
    is_purged: bool = False
    properties: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Branch:
    """A parent, or a run of `days` from `entry` to `last` with all their parents."""

    role: str
    entry: Entry
    last: Entry | None = None
    days: int = 0
    holds_subject: bool = False
    """It is an export with readings of the alert's sector or sensor."""
    parents: Sequence["Branch"] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many more parents there are, by role."""
    not_kept: Sequence[str] = ()
    """Of `day`, `readings`, `rule`, `settings`, `model` and `run`, those whose version cannot be known."""


@dataclass(frozen=True)
class Lineage:
    subject: Entry
    parents: Sequence[Branch]
    left_out: Mapping[str, int]
    not_kept: Sequence[str]
    co_parents: Sequence[Entry]
    """The other parents of what was last made from it, apart from its own."""
    more_co_parents: int


@dataclass(frozen=True)
class Figure:
    """`name` is a property of an alert, a figure of a sector's day, or for a rule's results that rule."""

    name: str
    before: Any
    after: Any
    sector: str | None = None


@dataclass(frozen=True)
class DayChange:
    day: date
    before: Entry
    after: Entry
    figures: Sequence[Figure]
    """Those of sectors, the largest changes first."""
    more_figures: int
    rules: Sequence[str]
    """Those whose results differ."""
    has_other_alerts: bool


@dataclass(frozen=True)
class AlertChange:
    change: Literal["appeared", "retracted", "changed"]
    before: Entry | None
    after: Entry
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Derived:
    """The objects of one kind that derive from a version: how many, the first and last by name, and the newest few."""

    kind: str
    count: int
    first: Entry
    last: Entry
    entries: Sequence[Entry]


@dataclass(frozen=True)
class Stretch:
    first: date
    last: date
    days: int


@dataclass(frozen=True)
class Impact:
    """The lists of changes are cut short, and the counts are whole."""

    subject: Entry
    derived: Sequence[Derived]
    corrects: Sequence[Entry]
    """Its earlier version, and the exports under other names whose readings it replaced."""
    corrected_by: Sequence[Entry]
    together_with: Sequence[Entry]
    """What else had changed when the days were computed again, and so shares in the changes."""
    days: Sequence[DayChange]
    changed_days: int
    same_days: int
    """Computed again to the same result."""
    alerts: Sequence[AlertChange]
    changed_alerts: int
    same_alerts: int
    outdated_reports: Sequence[Entry]
    """Written from a day that has changed since."""
    waiting: Stretch | None
    """The days that have yet to be computed from it."""
    awaits_publication: bool
    """Days were computed again, and their alerts have yet to be published."""
    has_newer_file: bool
    """Its file has changed in the inbox, and has yet to be taken in."""
