"""How much of a day's data has come, sensor by sensor."""

from dataclasses import dataclass
from datetime import date
from urllib.parse import unquote

from waves.database import as_written, sql
from waves.lake.precedence import live_deliveries
from waves.lake.readings import Readings
from waves.lake.store import Lake
from waves.rdf.identifiers import sensor_slug
from waves.site import Sensor
from waves.timeline import DAY, ONE_DAY, SECOND, Instant

# Loggers' clocks wander, so a reading is not expected to the second.
_TOLERANCE = 1.5


@dataclass(frozen=True)
class Coverage:
    sensor: Sensor
    name: str
    """Its id, or a customer's pseudonym."""
    share: float
    """Usable readings over those expected, or for an irregular series the time that they stand for."""
    flagged: int
    last_reading: Instant | None
    awaited: bool
    """It reported the day before, or no sensor did, and it has not reached its last expected reading."""
    faults: dict[str, int]
    """How many readings cleaning found impossible, a spike or frozen."""


def day_coverage(lake: Lake, day: date) -> list[Coverage]:
    """One entry for each sensor in service during the day."""
    calendar = lake.site.calendar
    span = calendar.span(day)
    readings, parameters = Readings(lake).cleaned(calendar.span(day - ONE_DAY, day))
    query = f"WITH readings AS ({readings}) FROM ({sql('lake/coverage')})"
    with as_written(lake.db):
        sent = {row[0]: row[1:] for row in lake.db.execute(query, {**parameters, "midnight": span.start}).fetchall()}

    in_service: dict[str, list[Sensor]] = {}
    for sensor in sorted(lake.site.sensors, key=lambda each: each.period.start):
        if sensor.period & span:
            in_service.setdefault(sensor.id, []).append(sensor)
    is_first_day = not any(before for _, _, _, before, *_ in sent.values())
    coverage = []
    for entries in in_service.values():
        sensor = entries[-1]
        slug = sensor_slug(sensor, lake.numbers[sensor.id])
        usable, flagged, last, before, period, faults, held = sent.get(slug, (0, 0, None, False, None, None, None))
        served = [entry.period & span for entry in entries]
        length = sum(part.end - part.start for part in served)
        share = held * SECOND / length if held else usable / max(1, length // (period or DAY))
        short = last is None or last + _TOLERANCE * (period or DAY) < served[-1].end
        awaited = short and (before or (is_first_day and last is not None))
        coverage.append(Coverage(sensor, unquote(slug), min(1.0, share), flagged, last, awaited, faults or {}))
    return coverage


def awaited_sensors(lake: Lake, day: date) -> list[Sensor] | None:
    """None once each sensor that reported the day before has reached its last expected reading.

    Until then, those that have not. The list is empty if none has ever reported, or if only an export is lacking.
    """
    coverage = [each for each in day_coverage(lake, day) if not each.sensor.entry.excluded]
    awaited = [each.sensor for each in coverage if each.awaited]
    is_whole = any(each.last_reading for each in coverage) and not awaited
    return None if is_whole and not _awaits_exports(lake, day) else awaited


def _awaits_exports(lake: Lake, day: date) -> bool:
    """Live readings do not stand in for an export that came the day before, and that may yet correct them."""
    if not (live := live_deliveries(lake, day)):
        return False
    span = lake.site.calendar.span(day)
    excluded = [each for each in lake.site.sensors if each.entry.excluded and each.period & span]
    readings, parameters = Readings(lake).cleaned(lake.site.calendar.span(day - ONE_DAY, day))
    own = {
        "midnight": span.start,
        "live": [*live, *live_deliveries(lake, day - ONE_DAY)],
        "excluded": [sensor_slug(each, lake.numbers[each.id]) for each in excluded],
    }
    query = f"WITH readings AS ({readings}) FROM ({sql('lake/awaited_exports')})"
    return bool(lake.db.execute(query, {**parameters, **own}).fetchall()[0][0])
