"""The morning run: ingest, replay, publish, report. The command runs the four in turn, and the DAG as four tasks."""

import logging
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path

from waves import clock
from waves.clock import Pace
from waves.collect import collect_exports
from waves.delivery.sending import send_morning
from waves.engines import Engine, load_engine
from waves.errors import InputError
from waves.filters import FilterGraph, build_graph
from waves.ingest import ingest
from waves.lake import Days, Lake, Readings, open_lake
from waves.lineage import cataloguing, keep_recipe, keep_settings
from waves.replay import replay_days
from waves.report import write_report
from waves.report.context import gather_context
from waves.report.outputs import write_outputs
from waves.retention import apply_retention
from waves.runs import Recorder
from waves.serving import publish
from waves.serving.changes import undone_changes
from waves.site import Site
from waves.timeline import MINUTE, ONE_DAY, check_days, parse_duration
from waves.upkeep import tidy

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """What a run did, for the days asked."""

    report: Path
    readings: int
    micro_batches: int


def run(
    site: Site,
    day: date | str | None = None,
    to: date | str | None = None,
    *,
    engine: str = "spark",
    speed: float | None = None,
    finish_by: time | None = None,
    slice: str | None = None,
) -> Run:
    """Process local days, by default yesterday, and report on the last. A second run of a day replaces the first."""
    first = day or today(site) - ONE_DAY
    first, last = check_days(first, to or first)
    runner, pace, slice_length = load_engine(engine), _pace(site, speed, finish_by), _slice_length(slice)
    step = Recorder(site, first, last, engine).step
    if site.settings.collect:
        with step("collect") as attempt:
            attempt.cause = collect(site)
    with ExitStack() as held:
        with step("ingest"):
            lake = held.enter_context(open_lake(site))
            held.enter_context(cataloguing(lake))
            runner.warm_up(site)
            ingest(lake, last)
        with step("replay"):
            graph = graph_of(lake)
            micro_batches = replay(lake, graph, first, last, runner, pace, slice_length)
        with step("publish"):
            publish(lake)
        with step("report"):
            page = report(lake, graph, first, last)
        done = Run(page, Readings(lake).count(site.calendar.span(first, last)), micro_batches)
    send_morning(site, last)
    return done


def collect(site: Site, repeatedly: bool = False) -> str | None:
    """Fetch exports from the site's servers. Return what went wrong, since the run goes on with what is there."""
    visits = collect_exports(site, repeatedly)
    return "\n".join(f"{each.server.address}: {each.troubles[0]}" for each in visits if each.troubles) or None


def graph_of(lake: Lake) -> FilterGraph:
    return build_graph(lake.site, lake.knowledge, undone_changes(lake.site))


def replay(
    lake: Lake, graph: FilterGraph, first: date, last: date, engine: Engine, pace: Pace, slice_length: int | None = None
) -> int:
    """Run the site's filter graph over the days, and commit them. Return the number of micro-batches."""
    if last > max([today(lake.site), *Readings(lake).revisions()]):
        raise InputError(f"{last} has not begun, and no export reaches it. Check the date.")
    keep_recipe(lake, graph)
    micro_batches = replay_days(lake, graph, first, last, engine, pace, slice_length)
    for name, cause in Days(lake).failures(first, last).items():
        log.warning("The rule %s did not run: %s", name, cause)
    return micro_batches


def report(lake: Lake, graph: FilterGraph, first: date, last: date) -> Path:
    """Write the days' outputs, apply the retention period, and report on the last day, naming the files to delete."""
    write_outputs(lake, graph, first, last)
    gather_context(lake.site)
    page = write_report(lake, last, apply_retention(lake, last))
    tidy(lake)
    return page


def rewrite_report(site: Site, day: date | None = None) -> Path:
    """Report again on a day that has run, by default the last, with what operators have entered since."""
    with open_lake(site) as lake, cataloguing(lake):
        committed = Days(lake).committed()
        if not committed or (day and day not in committed):
            raise InputError(f"{f'{day} has not' if day else 'no day has'} been run. Start with waves run.")
        day = day or max(committed)
        keep_settings(lake, report=day)
        publish(lake)
        gather_context(site)
        return write_report(lake, day, apply_retention(lake, day))


def today(site: Site) -> date:
    return site.calendar.day_of(clock.now())


def _pace(site: Site, speed: float | None, finish_by: time | None) -> Pace:
    if speed is not None and not speed > 0:
        raise InputError(f"the speed must be above zero, not {speed:g}.")
    deadline = None if finish_by is None else site.calendar.at(today(site), finish_by)
    if deadline is not None and deadline <= clock.now():
        log.info("It is past %s, so the replay runs at full speed", f"{finish_by:%H:%M}")
    return Pace(speed, deadline)


def _slice_length(text: str | None) -> int | None:
    length = parse_duration(text) if text else None
    if length and length % MINUTE:
        raise InputError(f'a slice is a whole number of minutes, and "{text}" is not.')
    return length
