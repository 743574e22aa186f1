"""Runs the filter graph in this process, on DuckDB: for back-tests, and for the days that a morning has to catch up."""

from collections.abc import Iterator, Mapping
from functools import partial

import duckdb
import pyarrow as pa

from waves.engines import Replay
from waves.filters import Step, advance
from waves.lake import Readings
from waves.query import DUCKDB, CompiledQuery
from waves.query.streams import READINGS
from waves.timeline import Span


class DuckDBEngine:
    name = "duckdb"
    streams = False

    def replay(self, replay: Replay) -> Iterator[Step]:
        readings, state = Readings(replay.lake), replay.state
        for watermark in replay.clock.release(after=state.watermark):
            readings.load(Span(replay.graph.reach(READINGS, state.watermark), watermark))
            step = advance(replay.graph, state, watermark, partial(run_sql, replay.lake.db))
            state = step.state
            yield step


def run_sql(db: duckdb.DuckDBPyConnection, query: CompiledQuery, tables: Mapping[str, pa.Table]) -> pa.Table:
    for name, table in tables.items():
        db.register(name, table)
    return db.sql(query.sql[DUCKDB]).to_arrow_table()
