"""What is running, and how far the site's results go. A part that cannot be read is left out, with the reason."""

import time
from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from waves.background import in_background
from waves.care.airflow import dag_url, health
from waves.care.feeds import FeedsStatus, feeds_status
from waves.care.morning import MorningState, morning_state
from waves.care.programs import Program, is_up, programs
from waves.care.stores import rows_of
from waves.delivery.state import delivery_state
from waves.live.state import speed_layer
from waves.report.editions import report_days, report_path
from waves.site import Site
from waves.timeline import Instant

_PATIENCE_S = 15.0


class SpeedLayerStatus(BaseModel):
    state: Literal["off", "running", "troubled"]
    unread: int | None = Field(description="Messages from sensors that are still to be read.")
    reached: datetime | None = Field(description="The event time that every filter has reached.")
    trouble: str | None


class AirflowStatus(BaseModel):
    state: Literal["stopped", "unreachable", "unhealthy", "healthy"]
    url: str | None = Field(description="The page of the site's DAG.")


class OutboxStatus(BaseModel):
    recipients: int
    pending: int
    failed: int = Field(description="In the last two weeks.")
    last_sent_at: datetime | None


class LastReport(BaseModel):
    day: date
    path: Path | None


class Status(BaseModel):
    site: str
    up: bool = Field(description="Whether waves up runs.")
    programs: list[Program] = []
    speed_layer: SpeedLayerStatus | None = None
    airflow: AirflowStatus | None = None
    morning: MorningState | None = None
    published_day: date | None = None
    report: LastReport | None = None
    outbox: OutboxStatus | None = None
    feeds: FeedsStatus | None = Field(None, description="Null if the site has none.")
    troubles: list[str] = Field([], description="Why parts are missing.")


def status_of(site: Site, mistake: str | None = None) -> Status:
    """With a `mistake` in its settings, the site is a draft, and only what needs none of them is told."""
    parts: dict[str, Callable[[Site], Any]] = {"programs": programs, "report": _report, "feeds": feeds_status}
    if not mistake:
        parts |= {"speed_layer": _speed_layer, "airflow": _airflow, "published_day": _published, "outbox": _outbox}
        parts["morning"] = partial(morning_state, details=True)
    asked = {name: in_background(partial(part, site)) for name, part in parts.items()}
    deadline, found, troubles = time.monotonic() + _PATIENCE_S, {}, [mistake] if mistake else []
    for name, answer in asked.items():
        try:
            found[name] = answer.result(max(0, deadline - time.monotonic()))
        except Exception as error:
            troubles.append(f"{name.replace('_', ' ')}: {str(error) or 'no answer'}")
    return Status(site=site.name, up=is_up(site), troubles=troubles, **found)


def _speed_layer(site: Site) -> SpeedLayerStatus:
    layer = speed_layer(site)
    return SpeedLayerStatus(
        state="off" if layer.is_off else "troubled" if layer.trouble else "running",
        unread=layer.filters[0].unread if layer.filters else None,
        reached=_local(site, min((each.watermark for each in layer.filters if each.watermark), default=None)),
        trouble=None if layer.is_off else layer.trouble,
    )


def _airflow(site: Site) -> AirflowStatus:
    return AirflowStatus(state=health(site).state, url=dag_url(site))


def _published(site: Site) -> date | None:
    rows = rows_of(site.journal_file, "SELECT until FROM publication")
    return site.calendar.day_of(rows[0][0] - 1) if rows else None


def _report(site: Site) -> LastReport | None:
    return next((LastReport(day=day, path=report_path(site, day)) for day in report_days(site)), None)


def _outbox(site: Site) -> OutboxStatus:
    state = delivery_state(site)
    sent_at = _local(site, state.last_sent_at)
    return OutboxStatus(recipients=state.recipients, pending=state.pending, failed=state.failed, last_sent_at=sent_at)


def _local(site: Site, at: Instant | None) -> datetime | None:
    return None if at is None else site.calendar.local(at)
