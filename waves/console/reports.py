"""Past reports, a month at a time."""

import os
import re
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from pydantic import BaseModel, Field

from waves.report import report_path, report_summary
from waves.results import LOSSES
from waves.site import Site

MONTH = r"^20[0-9][0-9]-(0[1-9]|1[0-2])$"
_DAY = re.compile(r"20\d\d-(0[1-9]|1[0-2])-\d\d", re.ASCII)


class Gist(BaseModel):
    has_data: bool
    alerts: int = Field(description="Those that needed action. Those on customers' meters count only with that right.")
    new_alerts: int
    loss_m3h: float = Field(description="The flow of the bursts and leaks among them.")
    not_assessed: int = Field(description="Sectors.")


class PastReport(BaseModel):
    day: date
    written_at: datetime
    gist: Gist | None = Field(description="A report from an earlier release has none.")


class Reports(BaseModel):
    month: str | None = Field(description="As 2024-01. None until there is a report.")
    reports: list[PastReport] = Field(description="The last first.")
    months: list[str] = Field(description="All that have a report, the last first.")


# A large site's summaries are too long to read again for each view of a month. A gist takes a few hundred bytes.
_GISTS: dict[tuple[Path, bool], tuple[int, Gist | None]] = {}


def reports_of(site: Site, month: str | None, customers: bool) -> Reports:
    """By default, of the last month that has one."""
    folder = site.var / "reports"
    names = sorted(filter(_DAY.fullmatch, os.listdir(folder) if folder.is_dir() else ()), reverse=True)  # noqa: PTH208
    months = list(dict.fromkeys(name[:7] for name in names))
    month, reports = month or next(iter(months), None), []
    for name in (name for name in names if name[:7] == month):
        with suppress(ValueError):
            reports.append(past_report(site, date.fromisoformat(name), customers))
    return Reports(month=month, reports=list(filter(None, reports)), months=months)


def past_report(site: Site, day: date, customers: bool = False) -> PastReport | None:
    page = report_path(site, day)
    try:
        written = page.stat().st_mtime_ns
    except OSError:
        return None
    edition = page, customers
    if _GISTS.get(edition, (None,))[0] != written:
        _GISTS[edition] = written, _gist(site, day, customers)
    return PastReport(day=day, written_at=site.calendar.local(written // 1000), gist=_GISTS[edition][1])


def _gist(site: Site, day: date, customers: bool) -> Gist | None:
    if (summary := report_summary(site, day)) is None:
        return None
    lines = [line for line in summary.alerts if customers or not site.is_personal(line.alert)]
    return Gist(
        has_data=summary.has_data,
        alerts=len(lines),
        new_alerts=sum(line.is_new for line in lines),
        loss_m3h=sum(line.alert.flow_m3h or 0 for line in lines if line.alert.kind in LOSSES),
        not_assessed=len(summary.doubts["not_assessed"]),
    )
