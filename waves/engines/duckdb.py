"""Runs the filter graph in this process, on DuckDB: for back-tests, and for the days that a morning has to catch up."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa

from waves.background import in_background
from waves.database import open_duckdb, read_parquet
from waves.engines import Replay
from waves.filters import Step, advance
from waves.lake import Readings
from waves.query import DUCKDB, Backend, Dialect, Tables
from waves.query.backend import QueryFailed, stopping
from waves.query.general.evaluator import Dataset
from waves.query.general.job import Job
from waves.query.streams import READINGS
from waves.site import Site
from waves.timeline import Span

# As Spark's spark.driver.maxResultSize has it.
_MOST_BYTES = 2**30


class DuckDBEngine:
    name = "duckdb"
    streams = False

    def warm_up(self, site: Site) -> None:
        pass

    def replay(self, replay: Replay) -> Iterator[Step]:
        readings, state = Readings(replay.lake), replay.state
        for watermark in replay.clock.release(after=state.watermark):
            readings.load(Span(replay.graph.reach(READINGS, state.watermark), watermark))
            step = advance(replay.graph, state, watermark, DuckDBBackend(replay.lake.db))
            state = step.state
            yield step

    @contextmanager
    def backend(self, site: Site | None, scratch: Path) -> Iterator[Backend]:
        with open_duckdb(scratch / "spill") as db:
            yield DuckDBBackend(db)


@dataclass(frozen=True)
class DuckDBBackend:
    db: duckdb.DuckDBPyConnection
    dialect: Dialect = DUCKDB
    _awaited: list[Future[pa.Table]] = field(default_factory=list)

    def within(self, length: int) -> AbstractContextManager[None]:
        def stop() -> None:
            self.db.interrupt()
            for future in self._awaited:
                future.cancel()

        return stopping(length, stop)

    def run(self, sql: str, tables: Tables) -> pa.Table:
        for name, table in tables.items():
            self.db.register(name, read_parquet(self.db, [table]) if isinstance(table, Path) else table)
        batches, size = [], 0
        try:
            reader = self.db.sql(sql).to_arrow_reader()
            for batch in reader:
                batches.append(batch)
                if (size := size + batch.nbytes) > _MOST_BYTES:
                    raise QueryFailed("its results for one step are over 1 GB. Check its joins.")
        except (
            duckdb.DataError,
            duckdb.ProgrammingError,
            duckdb.NotSupportedError,
            duckdb.OutOfMemoryException,
        ) as error:
            raise QueryFailed(f"DuckDB could not run it: {str(error).partition(chr(10))[0][:200]}") from error
        return pa.Table.from_batches(batches, reader.schema)

    def spread(self, job: Job) -> pa.Table:
        dataset, results = Dataset(job.evaluator), []
        for chunk in job.chunks:
            events = (
                feed.events(self.run(feed.sql(DUCKDB, job.keys(feed, [chunk])), job.tables)) for feed in job.feeds
            )
            # Oxigraph cannot be interrupted, so it works in a thread that can be left to it.
            self._awaited[:] = [in_background(partial(job.evaluate, chunk, pa.concat_tables(events), dataset))]
            results.append(self._awaited[0].result())
        return pa.concat_tables(results)
