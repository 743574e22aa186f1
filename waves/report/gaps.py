"""What data a day lacked, and what was set aside."""

import json
from dataclasses import dataclass
from datetime import date

from waves.lake import Lake, Readings
from waves.lake.coverage import Coverage, day_coverage
from waves.site.tags import match_tag, nearest_sensor

# A logger that drops one reading in fifty is not worth an operator's time.
_COMPLETE = 0.98
# The page lists no more than this, and each search goes through all the sensors.
_MOST_SUGGESTED = 30


@dataclass(frozen=True)
class SetAside:
    file: str
    line: int
    cause: str
    rows: int | None
    """How many rows, or None for the whole file."""


@dataclass(frozen=True)
class Gaps:
    has_data: bool
    awaited: int
    sensors: list[Coverage]
    customers_short: int
    set_aside: list[SetAside]
    unknown_tags: list[str]
    nearest: dict[str, str | None]
    """For the first of the unknown tags, the sensor that each may have meant."""
    wrong_units: list[str]

    @property
    def silent(self) -> list[Coverage]:
        return [each for each in self.sensors if not each.share and not each.sensor.entry.excluded]

    def __bool__(self) -> bool:
        return bool(self.sensors or self.customers_short or self.set_aside or self.unknown_tags or self.wrong_units)


def gaps_of_day(lake: Lake, day: date) -> Gaps:
    coverage = day_coverage(lake, day)
    short = [
        each for each in coverage if each.share < _COMPLETE or each.faults or each.awaited or each.sensor.entry.excluded
    ]
    unknown, wrong = [], []
    site, span = lake.site, lake.site.calendar.span(day)
    for tag, unit in Readings(lake).network_tags(day):
        matches = [match for match in match_tag(site, tag, unit) if match.sensor.period & span]
        if not matches:
            unknown.append(tag)
        elif not any(match.conversion for match in matches):
            wrong.append(f"{matches[0].sensor.id} ({matches[0].unit})")
    return Gaps(
        has_data=any(each.last_reading for each in coverage),
        awaited=sum(each.awaited and not each.sensor.entry.excluded for each in coverage),
        sensors=sorted((each for each in short if not each.sensor.entry.customer), key=lambda each: each.share),
        customers_short=sum(bool(each.sensor.entry.customer) for each in short),
        set_aside=_set_aside(lake, day),
        unknown_tags=unknown,
        # A tag that is declared for other days is not misspelt.
        nearest={tag: nearest_sensor(site, tag) for tag in unknown[:_MOST_SUGGESTED] if not match_tag(site, tag)},
        wrong_units=wrong,
    )


def _set_aside(lake: Lake, day: date) -> list[SetAside]:
    """A refused file is named while it lies in the inbox, and bad rows on the days that their file is about."""
    query = """
        SELECT name, problems, refused_by, bad_rows FROM deliveries d
        WHERE id IN (SELECT max(id) FROM deliveries GROUP BY name) AND problems <> '[]'
          AND (run_day = :day OR :day BETWEEN first_day AND last_day
               OR refused_by IS NOT NULL AND (name, sha256) IN (SELECT name, sha256 FROM inbox))
        ORDER BY refused_by IS NULL, name"""
    found = []
    for name, problems, refused_by, bad_rows in lake.manifest.execute(query, {"day": str(day)}):
        line, cause = json.loads(problems)[0]
        found.append(SetAside(name, line, cause, None if refused_by else bad_rows))
    return found
