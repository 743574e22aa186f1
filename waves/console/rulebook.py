"""A site's filters in words, with what they gave on the last published day."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from waves.adhoc.drafts import named_customers
from waves.filters import FilterGraph, build_graph
from waves.filters.drawing import Entry, entries
from waves.filters.language.statements import Sparql
from waves.lake import Days, Readings
from waves.lake.store import knowledge_without_lake, read_lake
from waves.query.endpoints import Endpoints
from waves.query.general.program import General
from waves.query.streams import READINGS
from waves.site import Site

_MASK = "•••"


class Filter(BaseModel):
    name: str
    kind: str = Field(description="The word that its statement begins with, such as `alert` or `detector`.")
    reads: list[str]
    defined: str | None = Field(description="Its file and line, unless it is built in.")
    text: str
    rspql: str | None = Field(description="The continuous query that a one-line rule stands for.")
    path: Literal["compiled", "general"] | None
    not_compiled_because: str | None
    idle: bool = Field(description="The site has no sensor for it to read.")


class RuleMistake(BaseModel):
    name: str
    cause: str


class BatchDay(BaseModel):
    day: date
    readings: int
    results: dict[str, int] = Field(description="By query, alert, summary or sampler.")
    open_alerts: dict[str, int] = Field(description="By filter: those that were open at some time in the day.")
    failures: dict[str, str]


@dataclass(frozen=True)
class Rulebook:
    measures: list[str]
    filters: list[Filter]
    """Each after what it reads."""
    discreet: list[Filter]
    """The same, without the ids of customers' meters."""
    mistakes: list[RuleMistake]
    warnings: list[str]
    last_day: BatchDay | None


def read_rulebook(site: Site, last_day: date | None) -> Rulebook:
    graph = build_graph(site, knowledge_without_lake(site), endpoints=replace(Endpoints.of(site), keeps=False))
    measures: list[str] = sorted({each.entry.observes for each in site.sensors})
    busy, filters = {*measures, *([READINGS] if measures else [])}, []
    for entry in entries(graph):
        rule = graph.rules.get(entry.name)
        if not rule.plan.empty if rule else entry.reads[0] in busy:
            busy.add(entry.name)
        filters.append(_filter(graph, entry, idle=entry.name not in busy))

    def relative(error: Exception) -> str:
        return str(error).removeprefix(f"{site.folder}/")

    return Rulebook(
        measures,
        filters,
        [_discreet(graph, each) for each in filters],
        [RuleMistake(name=name, cause=relative(error)) for name, error in graph.failures],
        list(map(relative, graph.warnings)),
        _batch_day(graph, last_day) if last_day else None,
    )


def _filter(graph: FilterGraph, entry: Entry, idle: bool) -> Filter:
    statement, rule = graph.statements[entry.name], graph.rules.get(entry.name)
    general = rule.plan.program if rule and isinstance(rule.plan.program, General) else None
    # The line is that of the RSP-QL, which the author of a one-line rule has not seen.
    because = str(general.reason if isinstance(statement, Sparql) else general.reason.cause) if general else None
    return Filter(
        name=entry.name,
        kind=entry.kind,
        reads=list(entry.reads),
        defined=None if entry.defined == "built in" else entry.defined,
        text=statement.text.strip(),
        rspql=rule.text.strip() if rule and rule.text != statement.text else None,
        path="general" if general else "compiled" if rule else None,
        not_compiled_because=because,
        idle=idle,
    )


def _discreet(graph: FilterGraph, shown: Filter) -> Filter:
    if not named_customers(graph.site, graph.statements[shown.name]):
        return shown
    return shown.model_copy(update={"text": f"source {shown.name} = {shown.reads[0]} of {_MASK}"})


def _batch_day(graph: FilterGraph, day: date) -> BatchDay:
    span = graph.calendar.span(day)
    with read_lake(graph.site) as lake:
        days = Days(lake)
        alerts = lake.manifest.execute("SELECT filter, count(*) FROM alerts WHERE day = ? GROUP BY filter", (str(day),))
        return BatchDay(
            day=day,
            open_alerts=dict(alerts.fetchall()),
            readings=Readings(lake).sizes().get(day, 0),
            results={name: sum(map(len, days.results(rule.table, span))) for name, rule in graph.rules.items()},
            failures=days.failures(day),
        )
