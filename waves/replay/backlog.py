"""Which days need computing. Each names its inputs and the day that it follows, so no flag must survive a crash."""

from dataclasses import replace
from datetime import date

from waves.filters import FilterGraph
from waves.lake import Days, Lake, Readings
from waves.lake.days import Inputs
from waves.timeline import ONE_DAY, days_between


def inputs_of(lake: Lake, first: date, last: date, graph: FilterGraph) -> dict[date, Inputs]:
    """What these days would be computed from now."""
    revisions, before = Readings(lake).revisions(), Days(lake).committed().get(first - ONE_DAY)
    follows = before.lineage if before else ""
    inputs, rules = {}, graph.version
    for day in days_between(first, last):
        inputs[day] = Inputs(follows, revisions.get(day, ""), graph.settings_version(day), rules)
        follows = inputs[day].lineage
    return inputs


def first_stale_day(lake: Lake, graph: FilterGraph, last: date) -> date | None:
    """The first day up to `last` that no run has seen, or whose readings, network or previous day have changed since.

    A changed rule makes no day stale: it applies to the days that are run from then on.
    """
    committed, revisions = Days(lake).committed(), Readings(lake).revisions()
    follows, horizon = "", Days(lake).purged_before()
    for day in days_between(min([*committed, *revisions], default=last + ONE_DAY), last):
        stored = committed.get(day)
        if stored is None:
            if follows or day in revisions:
                return day
        elif day >= horizon and stored != replace(
            stored, follows=follows, readings=revisions.get(day, ""), settings=graph.settings_version(day)
        ):
            return day
        else:
            follows = stored.lineage
    return None
