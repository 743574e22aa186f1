"""The morning run: ingest, replay, publish, report. The command runs the four in turn, and the DAG as four tasks."""

import logging
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path

from waves import clock
from waves.clock import Pace
from waves.engines import Engine, load_engine
from waves.errors import InputError
from waves.filters import build_graph
from waves.ingest import ingest, purge_customers
from waves.lake import Lake, Readings, open_lake
from waves.replay import replay_days
from waves.report import write_report
from waves.serving import publish
from waves.site import Site
from waves.timeline import FIRST_DAY, LAST_DAY, ONE_DAY, parse_duration

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What a run did, for the days asked."""

    report: Path
    readings: int
    micro_batches: int


def run(
    site: Site,
    day: date | None = None,
    to: date | None = None,
    *,
    engine: str = "spark",
    speed: float | None = None,
    finish_by: time | None = None,
    slice: str | None = None,
) -> Run:
    """Process local days, by default yesterday, and report on the last. A second run of a day replaces the first."""
    first = day or today(site) - ONE_DAY
    last = to or first
    _check_days(first, last)
    how = load_engine(engine), _pace(site, speed, finish_by), parse_duration(slice) if slice else None
    with open_lake(site) as lake:
        ingest(lake, last)
        micro_batches = replay(lake, first, last, *how)
        publish(lake)
        return Run(report(lake, last), Readings(lake).count(site.calendar.span(first, last)), micro_batches)


def replay(lake: Lake, first: date, last: date, engine: Engine, pace: Pace, slice_length: int | None = None) -> int:
    """Run the site's filter graph over the days, and commit them. Return the number of micro-batches."""
    if last > max([today(lake.site), *Readings(lake).revisions()]):
        raise InputError(f"{last} has not begun, and no export reaches it. Check the date.")
    return replay_days(lake, build_graph(lake.site, lake.knowledge), first, last, engine, pace, slice_length)


def report(lake: Lake, day: date) -> Path:
    """Apply the retention period, and write the day's report, which names the files that it leaves to delete."""
    return write_report(lake, day, purge_customers(lake, day))


def today(site: Site) -> date:
    return site.calendar.day_of(clock.now())


def _pace(site: Site, speed: float | None, finish_by: time | None) -> Pace:
    if speed is not None and not speed > 0:
        raise InputError(f"the speed must be above zero, not {speed:g}.")
    deadline = None if finish_by is None else site.calendar.at(today(site), finish_by)
    if deadline is not None and deadline <= clock.now():
        log.info("It is past %s, so the replay runs at full speed", f"{finish_by:%H:%M}")
    return Pace(speed, deadline)


def _check_days(first: date, last: date) -> None:
    if last < first:
        raise InputError(f"the range ends on {last}, before it begins on {first}. Swap --day and --to.")
    if not FIRST_DAY <= first <= last <= LAST_DAY:
        raise InputError(f"days must lie between {FIRST_DAY} and {LAST_DAY}. Check the date.")
