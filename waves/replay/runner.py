"""Drives an engine through days, and commits each as soon as its last window has closed."""

import logging
import shutil
from dataclasses import replace
from datetime import date
from itertools import pairwise

import pyarrow as pa

from waves.clock import Clock, Pace
from waves.digests import digest
from waves.engines import Engine, Replay
from waves.engines.duckdb import DuckDBEngine
from waves.errors import InputError
from waves.filters import FilterGraph, State
from waves.lake import Days, Lake, Readings
from waves.progress import progress
from waves.replay.backlog import cut_of, first_stale_day, inputs_of
from waves.replay.slices import even_slices, large_slices
from waves.replay.summaries import summarise
from waves.results import ALERTS, SECTOR_DAYS, Results, combine, conform, ending_in
from waves.timeline import DAY, FOREVER, HOUR, ONE_DAY, Instant, Span, days_between

log = logging.getLogger(__name__)


def replay_days(
    lake: Lake, graph: FilterGraph, first: date, last: date, engine: Engine, pace: Pace, slice_length: int | None = None
) -> int:
    """Compute these days on `engine`, and on DuckDB the stale ones before and after. Return the micro-batches run."""
    if first < (horizon := Days(lake).purged_before()):
        raise InputError(f"customers' readings before {horizon} have been purged, so those days cannot be run again.")
    with_readings = sorted(Readings(lake).revisions())
    graph = replace(graph, begins=graph.calendar.midnight(with_readings[0]) if with_readings else FOREVER)
    if stale := first_stale_day(lake, graph, first - ONE_DAY):
        for earlier, later in pairwise(with_readings):
            if stale <= earlier < first and (later - earlier).days > 366:
                log.warning(
                    "No reading lies between %s and %s. If a logger's clock was wrong, check it.", earlier, later
                )
        _replay(lake, graph, days_between(stale, first - ONE_DAY), DuckDBEngine(), "Catching up on")
    if slice_length is None and (engine.streams or pace):
        slice_length = HOUR if first == last or pace else DAY
    batches = _replay(lake, graph, days_between(first, last), engine, "Replaying", pace, slice_length)
    end = Days(lake).last() or last
    if stale := first_stale_day(lake, graph, end, sound=last):
        _replay(lake, graph, days_between(stale, end), DuckDBEngine(), "Redoing")
    shutil.rmtree(lake.site.var / "replays", ignore_errors=True)
    return batches


def _replay(
    lake: Lake,
    graph: FilterGraph,
    days: list[date],
    engine: Engine,
    verb: str,
    pace: Pace | None = None,
    length: int | None = None,
) -> int:
    calendar = graph.calendar
    span = calendar.span(days[0], days[-1])
    cut = cut_of(lake, days[-1])
    pending = inputs_of(lake, days[0], days[-1], graph, cut)
    if length:
        watermarks = even_slices(days, length, calendar)
    else:
        watermarks = large_slices(days, Readings(lake).sizes(), graph, len(lake.site.sensors))
    if cut is not None and cut > span.start:
        watermarks = sorted({*watermarks, cut})
    folder = lake.site.var / "replays" / digest(engine.name, span, length, *pending.values())
    replay = Replay(graph, lake, state_at(lake, graph, span.start), Clock(watermarks, pace or Pace(), cut), folder)

    dates = str(days[0]) if len(days) == 1 else f"{days[0]} to {days[-1]}"
    held: list[Results] = []
    batches = 0
    with progress(f"{verb} {dates} ({engine.name})", span.end - span.start) as advance:
        for step in engine.replay(replay):
            batches += 1
            # Past the cut, the rules take the readings that have yet to come for silence.
            is_ahead = cut is not None and step.state.watermark > cut
            held.append({**step.results, ALERTS: step.results[ALERTS][:0]} if is_ahead else step.results)
            today = calendar.day_of(step.state.watermark)
            if whole := {day: pending.pop(day) for day in list(pending) if day < today}:
                midnight, results = calendar.midnight(today), combine(held)
                closed = {name: ending_in(table, Span(end=midnight)) for name, table in results.items()}
                held = [{name: ending_in(table, Span(midnight)) for name, table in results.items()}]
                Days(lake).commit(
                    whole, {**closed, SECTOR_DAYS: summarise(lake, graph, list(whole), closed)}, engine.name
                )
            advance(step.state.watermark - span.start)
    return batches


def state_at(lake: Lake, graph: FilterGraph, midnight: Instant) -> State:
    """The detectors' stored state, and the results that today's rules reach back to."""
    days, tables = Days(lake), {}
    for rule in graph.rules.values():
        if parts := days.results(rule.table, Span(graph.reach(rule.table, midnight), midnight)):
            tables[rule.table] = pa.concat_tables(conform(part, rule.plan.schema) for part in parts)
    return State(midnight, tables | detector_states(lake, graph, midnight))


def detector_states(lake: Lake, graph: FilterGraph, midnight: Instant) -> Results:
    """A detector whose rule was broken for some days takes up where it stopped."""
    days, tables = Days(lake), {}
    for watch in graph.watches:
        day = graph.calendar.day_of(midnight) - ONE_DAY
        while not (stored := _state_after(days, watch.state_table, graph.calendar.span(day))):
            if watch.detector.name not in days.failures(day):
                break
            day -= ONE_DAY
        if stored:
            tables[watch.state_table] = watch.restore(stored[0])
    return tables


def _state_after(days: Days, table: str, day: Span) -> list[pa.Table]:
    return days.results(table, Span(day.end - 1, day.end))
