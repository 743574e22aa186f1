"""A micro-batch is a pure step: (state, readings, watermark) → (state, results)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import pyarrow as pa

from waves.filters.graph import FilterGraph, Watch
from waves.query import CompiledQuery
from waves.query.dialects import column_name
from waves.results import ALERTS, Results, alert_table, combine, ending_in
from waves.timeline import Instant, Span

RunSql = Callable[[CompiledQuery, Mapping[str, pa.Table]], pa.Table]
"""Runs a query's SQL on a back end, over the tables given and the `readings` that the engine has provided."""


@dataclass(frozen=True)
class State:
    """What a step leaves to the next, apart from the readings that open windows still need, which the engine keeps."""

    watermark: Instant
    tables: Results = field(default_factory=dict)
    """Each detector's state, and each rule's results as far back as another rule's windows reach."""


@dataclass(frozen=True)
class Step:
    state: State
    results: Results
    """Of the windows that ended in the step, with each detector's state at each midnight passed."""


def advance(graph: FilterGraph, state: State, watermark: Instant, run_sql: RunSql) -> Step:
    """Evaluate every window that ends after the state's watermark, and at or before the new one."""
    span = Span(state.watermark, watermark)
    streams: Results = {}
    results: Results = {}
    for rule in graph.rules.values():
        rows = rule.query.schema.empty_table()
        if tables := rule.query.tables(span):
            tables |= {name: streams[name] for name in rule.query.inputs.values() if name in streams}
            rows = rule.query.results(run_sql(rule.query, {name: _for_sql(table) for name, table in tables.items()}))
        results[rule.table] = rows
        streams[rule.table] = pa.concat_tables([state.tables.get(rule.table, rows[:0]), rows])

    kept = {name: ending_in(table, Span(graph.reach(name, watermark))) for name, table in streams.items()}
    parts = [results]
    for watch in graph.watches:
        memory = state.tables.get(watch.state_table)
        kept[watch.state_table], found = _detect(graph, watch, memory, results[watch.rule.table], span)
        parts += found
    return Step(State(watermark, kept), combine(parts))


def _detect(
    graph: FilterGraph, watch: Watch, memory: pa.Table | None, rows: pa.Table, span: Span
) -> tuple[pa.Table, list[Results]]:
    """Run a detector a day at a time, so that however long the step, any day can later be redone from its midnight."""
    events = watch.rule.select(rows, watch.detector.reads)
    midnights = graph.calendar.midnights(span)
    found = []
    for start, end in pairwise(sorted({span.start, *midnights, span.end})):
        detection = watch.detector.step(memory, ending_in(events, Span(max(start, graph.begins), end)), end)
        memory = detection.state
        found.append({watch.evidence_table: detection.evidence, ALERTS: alert_table(detection.alerts, end)})
        if end in midnights:
            found.append({watch.state_table: watch.snapshot(memory, end)})
    return memory, found


def _for_sql(table: pa.Table) -> pa.Table:
    """Give a table the column names and types that the generated SQL expects. Spark has no unsigned integers."""

    def sql_type(kind: pa.DataType) -> pa.DataType:
        return pa.int64() if pa.types.is_timestamp(kind) else pa.decimal128(20, 0) if kind == pa.uint64() else kind

    columns = [column.cast(sql_type(column.type)) for column in table.columns]
    return pa.table(columns, names=[column_name(name) for name in table.column_names])
