"""Which days need computing. Each names its inputs and the day that it follows, so no flag must survive a crash."""

from datetime import date

from waves import clock
from waves.filters import FilterGraph
from waves.lake import Days, Lake, Readings
from waves.lake.days import Inputs
from waves.timeline import MINUTE, ONE_DAY, Instant, days_between


def cut_of(lake: Lake, day: date) -> Instant | None:
    """How far a day that is not over can be judged: to the present, or to the last reading if that is later."""
    calendar, present = lake.site.calendar, clock.now()
    end = calendar.span(day).end
    if present < end:
        readings = Readings(lake)
        readings.expose_span(calendar.span(calendar.day_of(present), day + ONE_DAY))
        (last,) = lake.db.execute("SELECT epoch_us(max(time)) FROM stored").fetchall()[0]
        present = max(present, last or present)
    return present - present % MINUTE if present < end else None


def inputs_of(lake: Lake, first: date, last: date, graph: FilterGraph, cut: Instant | None) -> dict[date, Inputs]:
    """What these days would be computed from now."""
    eve = first - ONE_DAY
    revisions, before = Readings(lake).revisions(first, last), Days(lake).committed(eve, eve).get(eve)
    follows = before.lineage if before else ""
    inputs, rules = {}, graph.version
    for day in days_between(first, last):
        inputs[day] = Inputs(follows, revisions.get(day, ""), graph.settings_version(day), rules)
        if cut is not None and cut < graph.calendar.span(day).end:
            inputs[day] = inputs[day].cut(cut)
        follows = inputs[day].lineage
    return inputs


def first_stale_day(lake: Lake, graph: FilterGraph, last: date, sound: date | None = None) -> date | None:
    """The first day up to `last` that no run has seen, or whose readings, network or previous day have changed since.

    So is one that was run before it was over, once it is.
    A changed rule makes no day stale: it applies to the days that are run from then on.
    `sound` is a day that has just been computed, after all the stale ones before it.
    """
    since, horizon = sound or date.min, Days(lake).purged_before()
    committed, revisions = Days(lake).committed(since, last), Readings(lake).revisions(since, last)
    follows = committed[sound].follows if sound else ""
    for day in days_between(min([*committed, *revisions], default=last + ONE_DAY), last):
        if (stored := committed.get(day)) is None:
            if follows or day in revisions:
                return day
            continue
        now = Inputs(follows, revisions.get(day, ""), graph.settings_version(day), stored.rules).cut(stored.cut_at)
        if day >= horizon and (stored != now or (stored.cut_at is not None and cut_of(lake, day) is None)):
            return day
        follows = stored.lineage
    return None
