"""The chart that lets an operator check an alert by eye."""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

import pyarrow as pa

from waves.detect import LossDetector
from waves.filters.watches import evidence_table
from waves.lake import Days, Lake
from waves.language import Language
from waves.report.charts import Chart, Points, line_chart
from waves.results import END, LOSSES, SECTOR_DAYS, Alert
from waves.timeline import FOREVER, ONE_DAY, Instant, Span, days_between

_DAYS_SHOWN, _DAYS_BEFORE = 7, 2
_NIGHTS_BEFORE, _MOST_NIGHTS = 21, 180


@dataclass(frozen=True)
class Figure:
    chart: Chart
    measured: str
    reference: str
    """The keys of the legend's phrases, like `measured`."""
    worst: tuple[float, float] | None = None
    """For a check, the value furthest past its limit in the chart, and that limit."""


def figure_of(lake: Lake, alert: Alert, day: date, say: Language) -> Figure | None:
    if alert.filter == "customer-leaks":
        # Its evidence has only the days in trouble, with nothing to compare them with.
        return None
    is_old = alert.ended_at is None and not _shows_onset(lake, alert, day)
    by_night = alert.kind == "leak" or (alert.kind in ("burst", "transfer") and is_old)
    nights = _nights(lake, alert, day, say) if by_night else None
    return nights or _hours(lake, alert, day, say)


def _shows_onset(lake: Lake, alert: Alert, day: date) -> bool:
    """A chart of hours is stretched back to two days before the onset, if two weeks can."""
    return (day - lake.site.calendar.day_of(alert.started_at)).days + _DAYS_BEFORE < 2 * _DAYS_SHOWN


def _nights(lake: Lake, alert: Alert, day: date, say: Language) -> Figure | None:
    """A slow or an old loss does not show in a week of hours, whose expected flow has followed it."""
    calendar = lake.site.calendar
    onset = calendar.day_of(alert.started_at)
    first = onset - timedelta(days=_NIGHTS_BEFORE)
    # A leak may be years old, and the nights between these two spans are not shown.
    lately = max(onset + ONE_DAY, day - timedelta(days=_MOST_NIGHTS))
    nights = {
        row["day"]: row["night_flow_m3h"]
        for span in (calendar.span(first, min(onset, day)), Span(calendar.midnight(lately), calendar.span(day).end))
        for part in Days(lake).results(SECTOR_DAYS, span, [("sector", "=", alert.sector)])
        for row in part.select(["day", "night_flow_m3h"]).to_pylist()
    }
    before = [flow for night, flow in nights.items() if first <= night < onset and flow is not None]
    if not before:
        return None
    shown = days_between(max(first, min(nights), day - timedelta(days=_MOST_NIGHTS)), day)
    span = calendar.span(shown[0], day)
    measured = [(calendar.midnight(night), nights.get(night)) for night in shown]
    usual = [(at, median(before)) for at in (span.start, span.end)]
    chart = line_chart(span, measured, usual, _period(alert), calendar, say)
    return Figure(chart, "measured_nights", "usual_before") if chart else None


def _hours(lake: Lake, alert: Alert, day: date, say: Language) -> Figure | None:
    calendar = lake.site.calendar
    first = day - timedelta(days=_DAYS_SHOWN - 1)
    if _shows_onset(lake, alert, day):
        first = min(first, calendar.day_of(alert.started_at) - timedelta(days=_DAYS_BEFORE))
    span = calendar.span(first, day)
    is_check = alert.kind not in (*LOSSES, "transfer") and alert.filter != LossDetector.name
    by_sector = [("sector", "=", alert.sector)] if alert.sector else []
    subject = [("sensor", "=", alert.sensor)] if alert.sensor and is_check else by_sector
    parts = Days(lake).results(evidence_table(alert.filter, is_check), span, subject) if subject or is_check else []
    if not parts:
        return None
    rows = pa.concat_tables(parts, promote_options="default").sort_by(END)
    ends = rows[END].cast(pa.int64()).to_pylist()
    columns = ("value", "limit") if is_check else ("measured_m3h", "expected_m3h")
    measured, reference = (rows[column].to_pylist() for column in columns)
    period = _period(alert)
    chart = line_chart(span, _with_breaks(ends, measured), _with_breaks(ends, reference), period, calendar, say)
    if not chart or not is_check:
        return Figure(chart, "measured_inflow", "expected") if chart else None
    breaches = [
        (value, limit)
        for end, value, limit, breached in zip(ends, measured, reference, rows["breached"].to_pylist(), strict=True)
        if breached and period.start < end <= period.end and value is not None and limit is not None
    ]
    legend = f"measured_by_{alert.filter}"
    worst = max(breaches, key=lambda pair: abs(pair[0] - pair[1]), default=None)
    return Figure(chart, legend if legend in say else "measured", "limit", worst)


def _period(alert: Alert) -> Span:
    return Span(alert.started_at, alert.ended_at or FOREVER)


def _with_breaks(ends: list[Instant], values: list[float | None]) -> Points:
    """A rule gives no row for an empty window, and a line across that time would pass for a measurement."""
    steps = sorted(later - earlier for earlier, later in pairwise(ends))
    points: list[tuple[float, float | None]] = []
    for end, value in zip(ends, values, strict=True):
        if points and end - points[-1][0] > 1.5 * steps[len(steps) // 2]:
            points.append((end, None))
        points.append((end, value))
    return points
