"""An alert's evidence day by day, for a period that is too long to be read by the hour."""

from dataclasses import replace
from datetime import date, time, timedelta
from statistics import mean, median

from waves.console.evidence.traces import Study, Trace
from waves.console.evidence.windows import judged_traces, live_values
from waves.lake.series import Values, last_midnight
from waves.rollup import Rollup
from waves.timeline import ONE_DAY, days_between

NIGHTS_BEFORE = 21
_MOST_SAMPLED = 45
_NIGHT, _NOON = time(3), time(12)
_OF_READINGS = ("pressure", "water_quality", "sensor_fault")


def day_traces(study: Study, rollup: Rollup) -> list[Trace]:
    calendar = study.lake.site.calendar
    days = days_between(
        calendar.day_of(study.span.start), calendar.day_of(min(study.span.end, last_midnight(study.lake)) - 1)
    )
    if study.is_on_inflow:
        return _nights(study, rollup, days)
    is_rolled_up = study.alert.sensor and not study.lake.site.is_personal(study.alert)
    if is_rolled_up and study.alert.kind in _OF_READINGS and study.has_unit_of_subject and days:
        return _ranges(study, rollup, days)
    return _samples(study, days)


def _nights(study: Study, rollup: Rollup, days: list[date]) -> list[Trace]:
    calendar, sector = study.lake.site.calendar, study.alert.sector or ""
    rows = rollup.sector_days(sector, days[0], days[-1]) if days else []
    nights: Values = {calendar.at(day, _NIGHT): row.night_flow_m3h for day, row in zip(days, rows, strict=True)}
    live: dict[int, list[float]] = {}
    for end, flow in live_values(study).items():
        if flow is not None and calendar.local(end).hour in (3, 4):
            live.setdefault(calendar.at(calendar.day_of(end), _NIGHT), []).append(flow)
    onset = calendar.day_of(study.alert.started_at)
    earlier = rollup.sector_days(sector, onset - timedelta(days=NIGHTS_BEFORE), onset - ONE_DAY)
    before = [row.night_flow_m3h for row in earlier if row.night_flow_m3h is not None]
    return [
        Trace("evidence_nights", "measured", nights),
        Trace("evidence_live", "other", {at: mean(flows) for at, flows in live.items()}),
        Trace("usual_before", "reference", dict.fromkeys([*nights, *live], median(before) if before else None)),
    ]


def _ranges(study: Study, rollup: Rollup, days: list[date]) -> list[Trace]:
    rows = rollup.sensor_days(study.alert.sensor or "", days[0], days[-1])
    noons = [study.lake.site.calendar.at(day, _NOON) for day in days]
    means, lows, highs = (
        {noon: getattr(row, name) for noon, row in zip(noons, rows, strict=True)} for name in ("mean", "low", "high")
    )
    return [
        Trace("evidence_mean", "measured", means),
        Trace("evidence_lowest", "other", lows),
        Trace("evidence_highest", "other", highs),
        study.limit_along(means),
    ]


def _samples(study: Study, days: list[date]) -> list[Trace]:
    """No rollup has a rule's own values or a customer's, so days are read at even steps, each for its worst window."""
    calendar, traces = study.lake.site.calendar, list[Trace]()
    for day in days[:: -(1 + len(days) // _MOST_SAMPLED)]:
        measured, other = found = judged_traces(replace(study, span=calendar.span(day)))
        traces = traces or [replace(each, values={}) for each in found]
        known = {at: value for at, value in measured.values.items() if value is not None}
        limit = study.published.figures.get("limit", 0)
        worst = (min if study.published.figures.get("value", limit) < limit else max)(
            known, key=known.__getitem__, default=0
        )
        for trace, source in zip(traces, (measured, other), strict=True):
            trace.values[calendar.at(day, _NOON)] = source.values.get(worst)
    return traces
