"""A lineage and an impact, as the API gives them. `waves.lineage.model` explains each field."""

from datetime import date
from typing import Any, Literal

from pydantic import ValidationInfo, field_validator

from waves.console.lake.shown import Facts, Moment, Shown, dated


class Source(Shown):
    """A version. One that is `hidden` holds customers' data, and shows only its kind and its hash."""

    kind: str
    sha256: str | None
    hidden: bool
    name: str | None
    version: int | None
    reference: str | None
    created_at: Moment | None
    is_latest: bool
    is_purged: bool
    properties: Facts


class Branch(Shown):
    """A parent, or a run of `days` from `entry` to `last` with all their parents."""

    role: str
    entry: Source
    last: Source | None
    days: int
    holds_subject: bool
    parents: list["Branch"]
    left_out: dict[str, int]
    not_kept: list[str]


class Lineage(Shown):
    subject: Source
    parents: list[Branch]
    left_out: dict[str, int]
    not_kept: list[str]
    co_parents: list[Source]
    more_co_parents: int


class ChangedFigure(Shown):
    name: str
    before: Any
    after: Any
    sector: str | None = None

    @field_validator("before", "after")
    @classmethod
    def _dated(cls, value: Any, info: ValidationInfo) -> Any:
        return dated(info.data["name"], value, info)


class ChangedDay(Shown):
    day: date
    before: Source
    after: Source
    figures: list[ChangedFigure]
    more_figures: int
    rules: list[str]
    has_other_alerts: bool


class ChangedAlert(Shown):
    change: Literal["appeared", "retracted", "changed"]
    before: Source | None
    after: Source
    figures: list[ChangedFigure]


class Derived(Shown):
    kind: str
    count: int
    first: Source
    last: Source
    entries: list[Source]


class WaitingDays(Shown):
    first: date
    last: date
    days: int


class Impact(Shown):
    """The lists of changes are cut short, and the counts are whole."""

    subject: Source
    derived: list[Derived]
    corrects: list[Source]
    corrected_by: list[Source]
    together_with: list[Source]
    days: list[ChangedDay]
    changed_days: int
    same_days: int
    alerts: list[ChangedAlert]
    changed_alerts: int
    same_alerts: int
    outdated_reports: list[Source]
    waiting: WaitingDays | None
    awaits_publication: bool
    has_newer_file: bool
