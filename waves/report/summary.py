"""The gist of a day's report, in no language, kept beside it so that a mail or a list needs no lake."""

from datetime import date
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from waves import clock
from waves.errors import NewerFormat
from waves.files import replacing
from waves.report.alerts import DayAlerts
from waves.report.editions import report_path
from waves.report.gaps import Gaps
from waves.report.sectors import SectorRow
from waves.results import Alert
from waves.serving.context import Mention
from waves.site import Site
from waves.timeline import Instant


class Line(BaseModel):
    """An alert that needed action. It may be about a customer."""

    id: str
    alert: Alert
    is_new: bool
    status: str
    verdict: str
    pipe: str | None
    context: list[Mention] = []


class Summary(BaseModel):
    version: Literal[1] = 1
    day: date
    written_at: Instant
    alerts: list[Line]
    """By rank."""
    has_data: bool
    doubts: dict[str, list[str]]
    """The sectors in which a loss could have gone unseen, under the phrase that says why."""
    learnt_on: date | None
    awaited: int
    silent: list[str]
    files_set_aside: int
    failed_rules: list[str]
    unjudged: int


def summarise(day: date, alerts: DayAlerts, sectors: list[SectorRow], gaps: Gaps, failed_rules: list[str]) -> Summary:
    lines = [
        Line(
            id=item.id,
            alert=item.alert,
            is_new=item.is_new,
            status=item.status.status,
            verdict=item.published.verdict,
            pipe=item.location.pipe if item.location else None,
            context=list(item.context),
        )
        for item in alerts.to_act_on
    ]
    return Summary(
        day=day,
        written_at=clock.now(),
        alerts=lines,
        has_data=gaps.has_data,
        doubts={
            "not_assessed": [row.name for row in sectors if row.assessment == "not_assessable"],
            "partly_assessed": [row.name for row in sectors if row.is_partial],
            "learning_sectors": [row.name for row in sectors if row.learning],
            "unwatched_sectors": [row.name for row in sectors if row.is_unwatched],
        },
        learnt_on=max((row.learning_until for row in sectors if row.learning_until), default=None),
        awaited=gaps.awaited,
        silent=[each.name for each in gaps.silent],
        files_set_aside=len(gaps.set_aside),
        failed_rules=failed_rules,
        unjudged=len(alerts.unjudged),
    )


def store_summary(site: Site, summary: Summary) -> None:
    with replacing(_path(site, summary.day)) as draft:
        draft.write_text(summary.model_dump_json(), encoding="utf-8")


def report_summary(site: Site, day: date, refuse_newer: bool = False) -> Summary | None:
    """None if the day has no report, or one from another release, which must not hold back a list or a late notice."""
    # The summary is written first, and the pages may have failed.
    if not report_path(site, day).exists():
        return None
    try:
        return Summary.model_validate_json(_path(site, day).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        if refuse_newer and (found := [each["input"] for each in error.errors() if each["loc"] == ("version",)]):
            raise NewerFormat(_path(site, day), found[0]) from None
        return None


def _path(site: Site, day: date) -> Path:
    return report_path(site, day).with_name("summary.json")
