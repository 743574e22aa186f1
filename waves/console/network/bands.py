"""The periods that a chart shades: alerts, planned work and exclusions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from waves.console.charts import Band
from waves.console.latest import latest
from waves.console.network.exclusions import exclusions_of
from waves.console.network.view import View
from waves.serving.records import Work
from waves.serving.triage import Case
from waves.timeline import SECOND, Span


def sector_bands(view: View, name: str, span: Span, with_losses: bool) -> list[Band]:
    """A gauge's alerts say nothing of the flow, and are left to its own chart."""
    boundary = view.roster.boundary(name)
    shown = [*boundary, None] if with_losses else [*boundary]
    cases = (each for each in view.cases_of_sector(name, view.boards.public) if each.alert.sensor in shown)
    return _bands(view, span, cases, [name], filter(view.may_see, boundary))


def sensor_bands(view: View, name: str, span: Span) -> list[Band]:
    return _bands(view, span, view.cases_of_sensor(name), view.roster.sectors_of[name], [name])


def _bands(view: View, span: Span, cases: Iterable[Case], sectors: Iterable[str], sensors: Iterable[str]) -> list[Band]:
    say, works, exclusions = view.say, _by_sector(view.boards.works), exclusions_of(view.site)
    periods: dict[tuple[Literal["alert", "work", "excluded"], str], list[Span]] = defaultdict(list)
    for case in (each for each in cases if each.published.verdict != "retracted"):
        periods["alert", case.alert.kind].append(Span(case.alert.started_at, case.alert.ended_at or span.end))
    periods["work", "planned_work"] += {work.period for sector in sectors for work in works.get(sector, ())}
    periods["excluded", "network_excluded"] += (each.period for name in sensors for each in exclusions.get(name, ()))
    return [
        Band(label=say(phrase), role=role, start=seen.start / SECOND, end=seen.end / SECOND)
        for (role, phrase), spans in periods.items()
        for period in spans
        if (seen := period & span)
    ]


@latest
def _by_sector(works: Sequence[Work]) -> Mapping[str, Sequence[Work]]:
    found = defaultdict(list)
    for work in (each for each in works if not each.removed_by):
        for sector in work.sectors:
            found[sector].append(work)
    return dict(found)
