"""An alert's evidence window by window, as its detector saw it, and then as the live readings go on."""

from collections.abc import Callable
from datetime import timedelta

import numpy as np

from waves.console.evidence.traces import Study, Trace
from waves.console.latest import latest
from waves.filters.rules import rule_table
from waves.filters.watches import evidence_table
from waves.lake.archive import archive_path
from waves.lake.series import Values, last_midnight, series
from waves.live.recent import Recent, edges_of
from waves.rdf.identifiers import Identifiers
from waves.site import Site
from waves.timeline import DAY, HOUR, MINUTE, Instant, Span, instant

_WEEK = 7 * DAY
_MOST_LIVE = 16 * DAY
# A rate needs the reading before.
_LOOK_BACK = 2 * HOUR


def judged_traces(study: Study) -> list[Trace]:
    lake, alert, span = study.lake, study.alert, study.span
    if study.is_on_inflow:
        measured, expected = series(lake, _table(study), span, study.subject, "measured_m3h", "expected_m3h")
        return [Trace("evidence_inflow", "measured", measured), Trace("expected", "reference", expected)]
    if alert.kind == "customer_leak":
        return _customer_days(study)
    values, limits = series(lake, _table(study), span, study.subject, "value", "limit")
    return [Trace("measured", "measured", values), Trace("limit", "limit", limits)]


def window_traces(study: Study) -> list[Trace]:
    measured, *others = judged_traces(study)
    live = live_values(study)
    traces = [measured, Trace("evidence_live", "other", live), *others]
    if study.is_on_inflow and live:
        # The speed layer keeps no forecast.
        last_week = _week_before(study, min(live), "expected_m3h")
        traces.append(Trace("evidence_last_week", "reference", {at: last_week(at) for at in live}))
    elif study.alert.kind == "sensor_fault":
        usual = _week_before(study, study.alert.started_at, "value")
        hours = edges_of(study.alert.started_at, max([study.published.seen_until, *live]), HOUR)[1:]
        inside = hours[(study.span.start < hours) & (hours <= study.span.end)].tolist()
        traces.append(Trace("evidence_before_fault", "reference", {at: usual(at) for at in inside}))
    elif live:
        traces[-1] = Trace("limit", "limit", traces[-1].values | study.limit_along(live).values)
    return traces


def live_values(study: Study) -> Values:
    """From the end of the last day that was run."""
    site, (kind, name) = study.lake.site, study.subject
    seen_on = site.calendar.day_of(study.published.seen_until)
    start = max(last_midnight(study.lake), site.calendar.midnight(seen_on) - _WEEK)
    span = study.span & Span(start, start + _MOST_LIVE)
    is_drawn = study.has_unit_of_subject or not study.unit
    if not (span and name and is_drawn and archive_path(site).exists()) or site.is_personal(study.alert):
        return {}
    recent = _recent(site, Span(start - _LOOK_BACK, start + _MOST_LIVE))
    recent.catch_up()
    for step in (15 * MINUTE, HOUR) if study.alert.kind == "pressure" else (HOUR,):
        edges = edges_of(span.start, span.end, step)
        values = recent.inflow(name, edges) if kind == "sector" else recent.means(name, edges)
        known = np.flatnonzero(~np.isnan(values))
        # A logger that reports less often than this would leave only dots.
        if len(known) > 1 and np.median(np.diff(known)) == 1:
            break
    return dict(zip(edges[1:][known].tolist(), values[known].tolist(), strict=True))


@latest
def _recent(site: Site, span: Span) -> Recent:
    return Recent(site, span)


def _table(study: Study) -> str:
    return evidence_table(study.alert.filter, not study.is_on_inflow)


def _week_before(study: Study, end: Instant, column: str) -> Callable[[Instant], float | None]:
    """For any later instant, the value at the same local time of the week before `end`."""
    local = study.lake.site.calendar.local
    (values,) = series(study.lake, _table(study), Span(end - _WEEK - 2 * HOUR, end), study.subject, column)

    def value_at(at: Instant) -> float | None:
        return values.get(instant(local(at) - timedelta(weeks=max(1, -((end - at) // _WEEK)))))

    return value_at


def _customer_days(study: Study) -> list[Trace]:
    """The detector's own evidence has only the days in trouble, with nothing to compare them with."""
    meter = Identifiers(study.lake.site.name).prefix("sensor") + (study.alert.sensor or "")
    found = series(study.lake, rule_table("customer-days"), study.span, ("sensor", meter), "mean_m3h", "least_m3h")
    day_of, midnight = study.lake.site.calendar.day_of, study.lake.site.calendar.midnight
    mean, least = (
        {midnight(day_of(end - 1)) + DAY // 2: flow and 1000 * flow for end, flow in flows.items()} for flows in found
    )
    return [Trace("evidence_mean", "measured", mean), Trace("evidence_quietest", "other", least)]
