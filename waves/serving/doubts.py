"""Whether the days that were run had the data to tell that a live alert was false."""

from collections import defaultdict
from datetime import date
from functools import cached_property
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from waves.digests import digest
from waves.filters.watches import evidence_table
from waves.lake import Days, Lake, Readings
from waves.lake.days import Inputs
from waves.results import END, LOSSES, Alert, evidence
from waves.timeline import DAY, HOUR, ONE_DAY, Instant, Span, days_between

# On other readings, the batch layer may need this much longer to find the same event.
_LATER = 3 * HOUR
_USABLE_HOURS = f"""
    SELECT sensor, list(DISTINCT time // {HOUR}) FROM ({{}}) WHERE quality IN ('good', 'estimated') GROUP BY sensor"""

_Hours = dict[str, set[int]]
"""By sector or sensor, in hours since the epoch."""


class Doubts:
    """It keeps what it reads of the lake, so that a second question on the same days is quick."""

    def __init__(self, lake: Lake, midnight: Instant) -> None:
        self._lake, self._midnight = lake, midnight
        self._failures: dict[date, dict[str, str]] = {}
        self._judged: dict[tuple[str, date], _Hours] = {}
        self._read: dict[date, _Hours] = {}

    @cached_property
    def _committed(self) -> dict[date, Inputs]:
        return Days(self._lake).committed()

    @cached_property
    def _revisions(self) -> dict[date, str]:
        return Readings(self._lake).revisions()

    def days(self, alert: Alert) -> list[date]:
        span, calendar = self._span(alert), self._lake.site.calendar
        return days_between(calendar.day_of(span.start), calendar.day_of(span.end - 1))

    def version(self, alert: Alert) -> str:
        inputs = ((self._committed.get(day), self._revisions.get(day)) for day in self.days(alert))
        return digest(self._span(alert), self._is_early(alert), *inputs)

    def about(self, alert: Alert) -> str | None:
        """Why the absence of this alert from the batch layer's says nothing, or None if it does."""
        for day in self.days(alert):
            inputs = self._committed.get(day)
            if (inputs.readings if inputs else "") != self._revisions.get(day, ""):
                return evidence("live_not_run")
            if day not in self._failures:
                self._failures[day] = Days(self._lake).failures(day)
            if alert.filter in self._failures[day]:
                return evidence("live_rule_failed", rule=alert.filter)
        if alert.kind in (*LOSSES, "transfer"):
            if not self._is_assessed(alert):
                return evidence("live_not_assessed")
        elif not self._is_checked(alert):
            return evidence("live_no_readings")
        return evidence("live_too_early") if self._is_early(alert) else None

    def _span(self, alert: Alert) -> Span:
        """The hours that raised it, and the next few, which also tell where an export leaves a false reading out."""
        start = max(min(alert.started_at, alert.detected_at - 1), alert.detected_at - DAY)
        return Span(start, min(_settled_at(alert), self._midnight))

    def _is_early(self, alert: Alert) -> bool:
        return _settled_at(alert) > self._midnight and (alert.ended_at is None or alert.ended_at >= self._midnight)

    def _is_assessed(self, alert: Alert) -> bool:
        hours, known = _hours(self._span(alert)), self._judged_hours(alert, alert.sector or "")
        return 2 * len(hours & known) >= len(hours)

    def _is_checked(self, alert: Alert) -> bool:
        if alert.sensor:
            return self._has_read(alert.sensor, alert)
        span, site = self._span(alert), self._lake.site
        hours = _hours(span)
        if hours & self._judged_hours(alert, alert.sector or ""):
            return True
        # A rule may give only its breaches.
        sensors = {
            name for each in site.sectors if each.id == alert.sector and each.period & span for name in each.weights
        }
        if sensors:
            return all(self._has_read(name, alert) for name in sensors)
        return any(hours & read for day in self.days(alert) for read in self._read_on(day).values())

    def _has_read(self, sensor: str, alert: Alert) -> bool:
        """In at least half as many of the alert's hours as is usual for it."""
        days, hours = self.days(alert), _hours(self._span(alert))
        around = [days[0] - ONE_DAY, *days]
        read = [self._read_on(day).get(sensor, set()) for day in around]
        seen = len(hours & set().union(*read))
        return seen > 0 and 2 * seen >= len(hours) * min(1, max(map(len, read)) / 24)

    def _read_on(self, day: date) -> _Hours:
        if day not in self._read:
            query, parameters = Readings(self._lake).cleaned(self._lake.site.calendar.span(day))
            rows = self._lake.db.execute(_USABLE_HOURS.format(query), parameters).fetchall()
            self._read[day] = {unquote(sensor): set(hours) for sensor, hours in rows}
        return self._read[day]

    def _judged_hours(self, alert: Alert, sector: str) -> set[int]:
        """Those in which the alert's own detector had a figure for the sector, and had learnt what to expect."""
        is_check = alert.kind not in (*LOSSES, "transfer")
        table = evidence_table(alert.filter, is_check)
        for day in self.days(alert):
            if (table, day) not in self._judged:
                found = self._judged.setdefault((table, day), defaultdict(set))
                for part in Days(self._lake).results(table, self._lake.site.calendar.span(day)):
                    rows = part.filter(pc.field("breached").is_valid() if is_check else _is_measured())
                    for name, end in zip(
                        rows["sector"].to_pylist(), rows[END].cast(pa.int64()).to_pylist(), strict=True
                    ):
                        found[name or ""].add((end - 1) // HOUR)
        return {hour for day in self.days(alert) for hour in self._judged[table, day].get(sector, ())}


def _is_measured() -> pc.Expression:
    to_learn = pc.field("hours_to_learn")
    return pc.field("measured_m3h").is_valid() & (to_learn.is_null() | (to_learn == 0))


def _settled_at(alert: Alert) -> Instant:
    """A customer's meter is judged once a day, so a few more hours would add nothing."""
    return alert.detected_at + (0 if alert.kind == "customer_leak" else _LATER)


def _hours(span: Span) -> set[int]:
    return set(range(span.start // HOUR, (span.end - 1) // HOUR + 1))
