"""A lineage and an impact, as the API gives them."""

# To the type checker these are subclasses, but a model takes only the fields of its record, and may retype them.
# mypy: disable-error-code="assignment, misc"

from typing import Any

from pydantic import ValidationInfo, field_validator

from waves.console.lake.shown import Facts, Moment, Shown, dated
from waves.lineage import model


class Source(Shown, model.Entry):
    """A version. One that is `hidden` holds customers' data, and shows only its kind and its hash."""

    created_at: Moment | None
    properties: Facts


class Branch(Shown, model.Branch):
    """A parent, or a run of `days` from `entry` to `last` with all their parents."""

    entry: Source
    last: Source | None
    parents: list["Branch"]


class Lineage(Shown, model.Lineage):
    subject: Source
    parents: list[Branch]
    co_parents: list[Source]


class ChangedFigure(Shown, model.Figure):
    @field_validator("before", "after")
    @classmethod
    def _dated(cls, value: Any, info: ValidationInfo) -> Any:
        return dated(info.data["name"], value, info)


class ChangedDay(Shown, model.DayChange):
    before: Source
    after: Source
    figures: list[ChangedFigure]


class ChangedAlert(Shown, model.AlertChange):
    before: Source | None
    after: Source
    figures: list[ChangedFigure]


class Derived(Shown, model.Derived):
    first: Source
    last: Source
    entries: list[Source]


class WaitingDays(Shown, model.Stretch):
    pass


class Impact(Shown, model.Impact):
    """The lists of changes are cut short, and the counts are whole."""

    subject: Source
    derived: list[Derived]
    corrects: list[Source]
    corrected_by: list[Source]
    together_with: list[Source]
    days: list[ChangedDay]
    alerts: list[ChangedAlert]
    outdated_reports: list[Source]
    waiting: WaitingDays | None
