"""The compiler's entry point, and the program that it gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from string import Template

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.query.algebra import Node, Var
from waves.query.backend import Backend, Tables, for_sql
from waves.query.declined import Declined
from waves.query.passes.context import Context
from waves.query.passes.exists import join_exists
from waves.query.passes.facts import look_up_facts
from waves.query.passes.place import place_patterns
from waves.query.passes.prune import prune_empty
from waves.query.passes.unfold import unfold_windows
from waves.query.results import EVALUATION
from waves.query.sql.dialects import DUCKDB, SPARK, Dialect
from waves.query.sql.generate import RANK, Generator, sort_order
from waves.query.sql.relations import TICKS, panes_table
from waves.query.sql.values import Scope
from waves.query.streams import Stream
from waves.query.windows import MAX_PANES, Windows, pane_length
from waves.rdf.terms import Kind
from waves.timeline import Instant

PASSES = (place_patterns, join_exists, unfold_windows, look_up_facts, prune_empty)


@dataclass(frozen=True)
class Compiled:
    root: Node
    windows: Windows
    sql: Mapping[Dialect, str]
    scope: Scope
    facts: Mapping[str, pa.Table]
    reads: frozenset[str]
    """Every table that the SQL names."""

    @cached_property
    def columns(self) -> dict[Var, tuple[Kind, bool]]:
        """Each variable's kind, and whether it can be unbound."""
        return {name: (each.kind, each.nullable) for name, each in self.scope.items() if each.kind and name != RANK}

    def statement(self, dialect: Dialect, ends: list[Instant]) -> str:
        bounds = {"first": ends[0], "last": ends[-1]}
        bounds |= {f"since{n}": self.windows.bounds(each, ends[0]).start for n, each in enumerate(self.windows.windows)}
        return Template(self.sql[dialect]).substitute({name: f"CAST({at} AS BIGINT)" for name, at in bounds.items()})

    def evaluate(self, ends: list[Instant], tables: Tables, backend: Backend) -> pa.Table:
        rows = backend.run(self.statement(backend.dialect, ends), {**tables, **self.facts, **self._schedule(ends)})
        rows = rows.rename_columns([EVALUATION, *(name.name for name in self.scope)])
        if not backend.dialect.sorts:
            keys = [EVALUATION, *(name.name for name in sort_order(self.scope))]
            rows = rows.sort_by([(pc.field(key), "ascending") for key in keys])
        numbers = np.searchsorted(ends, rows[EVALUATION].to_numpy())
        return pa.table({EVALUATION: numbers, **{name.name: rows[name.name] for name in self.columns}})

    def _schedule(self, ends: list[Instant]) -> dict[str, pa.Table]:
        if self.windows.is_regular:
            return {}
        ticks = self.windows.ticks(ends)
        tables = {TICKS: ticks} if TICKS in self.reads else {}
        for position, window in enumerate(self.windows.windows):
            if panes_table(position) in self.reads:
                tables[panes_table(position)] = self.windows.panes(window, ticks)
        return tables


def compile_query(root: Node, windows: Windows, context: Context) -> Compiled:
    """Raises Declined where SQL cannot give Oxigraph's answers exactly."""
    for window in windows.windows:
        if context.stream(window.name).mapping is None:
            raise Declined("a stream file holds arbitrary graphs, which no table maps.", window.line)
        if window.range_in != "time":
            raise Declined("a count window has no bounds in time.", window.line)
        if not windows.is_regular and window.range // pane_length(window) > MAX_PANES:
            raise Declined(f"RANGE is more than {MAX_PANES:,} times what it has in common with STEP.", window.line)
    for rewrite in PASSES:
        root = rewrite(root, context)
    return generate(root, windows, context.stream, {name: for_sql(table) for name, table in context.tables.items()})


def generate(
    root: Node, windows: Windows, stream_of: Callable[[str], Stream], facts: Mapping[str, pa.Table]
) -> Compiled:
    sql = {}
    for dialect in (DUCKDB, SPARK):
        generator = Generator(dialect, windows, stream_of)
        sql[dialect], scope = generator.statement(root)
    if any(value.kind is Kind.LOCAL_TIME for value in scope.values()):
        raise Declined("a result is a local time, whose offset no column holds.")
    used = {name: table for name, table in facts.items() if name in generator.tables}
    return Compiled(root, windows, sql, scope, used, frozenset(generator.tables))
