"""What the last published day could not tell, so that a lack of alerts is not taken for health."""

import logging
import sqlite3
from collections.abc import Mapping
from datetime import date
from typing import Literal, get_args

import duckdb

from waves import clock
from waves.console.described import Described
from waves.console.latest import latest
from waves.errors import WavesError
from waves.lake import Days
from waves.lake.store import read_lake
from waves.report.gaps import gaps_of_day
from waves.report.sectors import SectorRow, sectors_of_day
from waves.serving.records import Publication
from waves.site import Site
from waves.timeline import ONE_DAY

log = logging.getLogger(__name__)

Reason = Literal["not_assessed", "partly_assessed", "unwatched", "learning"]
"""The gravest first."""


class ShortMeter(Described):
    sensor: str
    share: float
    """Usable readings over those expected."""
    excluded: str | None
    """Why it is excluded, if it is."""


class BlindSector(Described):
    sector: str
    reason: Reason
    coverage: float
    """The share of the day's hours whose inflow is known."""
    meters: list[ShortMeter]
    """Those on its boundary that lacked readings."""
    learning_until: date | None


class Assessment(Described):
    day: date
    has_data: bool
    sectors: int
    blind: list[BlindSector]
    """The sectors in which a loss could have gone unseen, the gravest first."""
    silent_sensors: list[str]
    awaited_sensors: int
    """How many had not reported to the end of the day."""
    failed_rules: list[str]

    @property
    def is_whole(self) -> bool:
        return self.has_data and not (self.blind or self.silent_sensors or self.awaited_sensors or self.failed_rules)


def published_day(site: Site, publication: Publication | None) -> date | None:
    return site.calendar.day_of(publication.until - 1) if publication else None


def days_overdue(site: Site, published: date | None) -> int:
    """How many later days should have been published. Until the deadline, yesterday may still be on its way."""
    now = clock.now()
    today = site.calendar.day_of(now)
    expected = today - ONE_DAY * (1 if now > site.calendar.at(today, site.settings.schedule.deadline) else 2)
    return max(0, (expected - published).days) if published else 0


def assessment_of(site: Site, publication: Publication | None) -> Assessment | None:
    """Read once for each publication. None before the first, or while a run sweeps away the day's files."""
    try:
        return _read(site, day, publication) if (day := published_day(site, publication)) else None
    except (WavesError, OSError, ValueError, sqlite3.Error, duckdb.Error) as error:
        log.debug("The last day's results cannot be read: %s", error)
        return None


@latest
def _read(site: Site, day: date, _publication: object) -> Assessment:
    with read_lake(site) as lake:
        rows, gaps, failures = sectors_of_day(lake, day), gaps_of_day(lake, day), Days(lake).failures(day)
    short = {
        each.sensor.id: ShortMeter(sensor=each.sensor.id, share=each.share, excluded=each.sensor.entry.excluded)
        for each in gaps.sensors
    }
    by_name, span = {row.name: row for row in rows}, site.calendar.span(day)
    boundaries = {sector.id: sector.weights for sector in site.sectors if sector.period & span}
    found = (_blind(name, by_name.get(name), boundary, short) for name, boundary in boundaries.items())
    return Assessment(
        day=day,
        has_data=gaps.has_data,
        sectors=len(boundaries),
        blind=sorted(filter(None, found), key=lambda each: (get_args(Reason).index(each.reason), each.sector)),
        silent_sensors=[each.name for each in gaps.silent],
        awaited_sensors=gaps.awaited,
        failed_rules=list(failures),
    )


def _blind(
    name: str, row: SectorRow | None, boundary: Mapping[str, float], short: Mapping[str, ShortMeter]
) -> BlindSector | None:
    """A sector that was declared since the run has no row."""
    reason: Reason
    if row is None or row.assessment == "not_assessable":
        reason = "not_assessed"
    elif row.is_partial:
        reason = "partly_assessed"
    elif row.is_unwatched:
        reason = "unwatched"
    elif row.learning:
        reason = "learning"
    else:
        return None
    return BlindSector(
        sector=name,
        reason=reason,
        coverage=row.coverage if row else 0,
        meters=[short[meter] for meter in boundary if meter in short],
        learning_until=row.learning_until if row else None,
    )
