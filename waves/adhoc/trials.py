"""Tries a rule on past days. The lake, the journal and the triplestore stay as they are."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

import pyarrow as pa

from waves.engines import Engine, load_engine
from waves.errors import InputError, WavesError
from waves.filters import FilterGraph, Step, build_graph
from waves.filters.definitions import Definitions, read_file, read_statements
from waves.filters.feedback import Excluder
from waves.ingest import ingest
from waves.lake import Lake, open_lake
from waves.lake.days import ALERT_COLUMNS
from waves.query.endpoints import Endpoints
from waves.rdf.knowledge import KnowledgeBase
from waves.replay.trial import try_days
from waves.report.outputs import plain_rows
from waves.results import ALERTS, END, EXCLUSIONS, FAILURES, Alert, Results, combine
from waves.serving.changes import fed_back
from waves.site import Site
from waves.text import did_you_mean

Gives = Literal["alerts", "exclusions", "results"]

_ALERT_FIELDS = ("kind", "sector", "sensor", "started_at", "detected_at", "ended_at", "flow_m3h")


@dataclass(frozen=True)
class Trial:
    """What a rule would have given, under a header."""

    name: str
    gives: Gives
    header: list[str]
    rows: list[list[Any]]
    total: int


def try_rule(site: Site, rule: str, first: date, last: date, engine: str, results: bool = False) -> Trial:
    how = load_engine(engine)
    with _lake_to_read(site, last) as lake:
        graph, name = graph_with(site, lake.knowledge.plus(fed_back(site)), rule)
        return try_on(lake, graph, name, (first, last), how, results)


def try_on(
    lake: Lake,
    graph: FilterGraph,
    name: str,
    days: tuple[date, date],
    engine: Engine,
    results: bool = False,
    most: int = sys.maxsize,
) -> Trial:
    """Only the first `most` rows are kept."""
    graph = graph.only(name)
    if not graph.rules:
        raise InputError(f"{name} only selects readings. Try a query or an alert that reads it.")
    shown = list(graph.rules.values())[-1]
    wants_results = results or not graph.watches
    parts, total = [], 0
    for _, step in try_days(lake, graph, *days, engine):
        require_success(step)
        if wants_results:
            given = step.results[shown.table]
            parts.append({shown.table: given[: max(0, most - total)]})
            total += len(given)
        else:
            parts.append({table: rows for table, rows in step.results.items() if table in (ALERTS, EXCLUSIONS)})
    found = combine(parts)
    if wants_results:
        header, *rows = plain_rows(graph, shown, found[shown.table])
        return Trial(name, "results", header, rows, total)
    if isinstance(graph.watches[0].detector, Excluder):
        rows = _exclusions(graph, found, days[1])
        return Trial(name, "exclusions", ["sensor", "reason", "since", "until"], rows[:most], len(rows))
    rows = _alerts(graph, found)
    return Trial(name, "alerts", list(_ALERT_FIELDS), rows[:most], len(rows))


def graph_with(site: Site, knowledge: KnowledgeBase, rule: str) -> tuple[FilterGraph, str]:
    """`rule` is a name, a file, or statements. What those hold is added, and the last of it is meant."""
    more = Definitions()
    if len(rule) < 250 and "." in Path(rule).name and (Path(rule).is_file() or " " not in rule):
        more.add(read_file(Path(rule), knowledge.ids))
    elif " " in rule.strip():
        more.add(read_statements(rule.strip(), Path("the statement"), knowledge.ids))
    for _, error in more.failures:
        raise error
    name = next(reversed(more.statements), rule.lower().replace("_", "-"))
    graph = build_graph(site, knowledge, more=more, endpoints=replace(Endpoints.of(site), keeps=False))
    failed = {each: error for each, error in graph.failures if each == name or each in more.statements}
    if failed or (name not in graph.statements and graph.failures):
        graph.raise_failures()
    if name not in graph.statements:
        raise InputError(
            f'there is no rule "{rule}".{did_you_mean(name, graph.statements) or " waves rules lists them."}'
        )
    return graph, name


def require_success(step: Step) -> None:
    for failure in step.results[FAILURES][:1].to_pylist():
        raise WavesError(f"{failure['rule']} failed: {failure['cause']}")


@contextmanager
def _lake_to_read(site: Site, day: date) -> Iterator[Lake]:
    """A site that has never been run has its exports read into a lake that is thrown away."""
    with tempfile.TemporaryDirectory(prefix="waves-") as scratch:
        is_new = not site.manifest_file.exists()
        with open_lake(replace(site, elsewhere=Path(scratch)) if is_new else site) as lake:
            if is_new:
                ingest(lake, day)
            yield lake


def _alerts(graph: FilterGraph, found: Results) -> list[list[Any]]:
    alerts = (Alert(**row) for row in found[ALERTS].select(ALERT_COLUMNS).to_pylist())
    latest = sorted({(each.detected_at, each.subject): each for each in alerts}.items())
    cells = ([(name, getattr(alert, name)) for name in _ALERT_FIELDS] for _, alert in latest)
    return [
        [graph.calendar.local(cell) if cell and name.endswith("_at") else cell for name, cell in row] for row in cells
    ]


def _exclusions(graph: FilterGraph, found: Results, last: date) -> list[list[Any]]:
    calendar, standing = graph.calendar, found[EXCLUSIONS]
    days = map(calendar.day_of, standing[END].cast(pa.int64()).to_pylist())
    final = {
        (row["since"], row["sensor"], row["reason"]): day for row, day in zip(standing.to_pylist(), days, strict=True)
    }
    return [
        [
            unquote(sensor),
            reason,
            calendar.local(since),
            calendar.local(calendar.span(day).end) if day <= last else None,
        ]
        for (since, sensor, reason), day in sorted(final.items())
    ]
