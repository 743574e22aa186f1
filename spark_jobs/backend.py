"""Runs a plan on Spark: its SQL, or else its windows in Oxigraph, spread over the executors (WAVES §4.9)."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, ArithmeticException, PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from waves.files import unique_name
from waves.query import SPARK, Dialect, Tables
from waves.query.backend import QueryFailed, stopping
from waves.query.general.job import EVENTS, Feed, Job
from waves.query.passes.facts import FACTS

_PLACED = EVENTS.set(3, pa.field("triples", pa.string())).append(pa.field("chunk", pa.int64()))
_TOO_LARGE = re.compile("spark.driver.maxResultSize|Cannot broadcast the table")


@dataclass(frozen=True)
class SparkBackend:
    spark: SparkSession
    dialect: Dialect = SPARK

    def run(self, sql: str, tables: Tables) -> pa.Table:
        self._register(tables)
        with _forgetting_plans(), _blaming_the_query():
            return self.spark.sql(sql).toArrow()

    def spread(self, job: Job) -> pa.Table:
        with _forgetting_plans():
            return self._spread(job)

    def _spread(self, job: Job) -> pa.Table:
        self._register(job.tables)
        job, placed = replace(job, tables={}), from_arrow_schema(_PLACED)
        # A chunk without events is evaluated too, so each has one row that belongs to no feed.
        parts = [
            self.spark.range(len(job.chunks), numPartitions=1).selectExpr(
                "-1 AS feed", "0L AS key", "0L AS time", "'' AS triples", "id AS chunk"
            )
        ]
        for feed in job.feeds:
            rows = self.spark.sql(feed.sql(SPARK, job.keys(feed, job.chunks)))
            parts.append(rows.mapInArrow(partial(_place, job, feed), placed))

        def evaluate(events: pa.Table) -> pa.Table:
            return job.evaluate(job.chunks[events["chunk"][0].as_py()], events)

        # Spark would merge partitions this small, although each is long work.
        tasks = min(len(job.chunks), 2 * self.spark.sparkContext.defaultParallelism)
        chunks = reduce(DataFrame.union, parts).repartition(tasks, "chunk").groupBy("chunk")
        with _blaming_the_query():
            return chunks.applyInArrow(evaluate, from_arrow_schema(job.schema)).toArrow()

    @contextmanager
    def within(self, length: int) -> Iterator[None]:
        context, tag = self.spark.sparkContext, f"waves-{unique_name()}"
        context.addJobTag(tag)
        try:
            with stopping(length, partial(context.cancelJobsWithTag, tag)):
                yield
        finally:
            context.removeJobTag(tag)

    def _register(self, tables: Tables) -> None:
        for name, table in tables.items():
            if isinstance(table, Path):
                self.spark.read.parquet(literal_path(f"file:{table}")).createOrReplaceTempView(name)
            elif not (name.startswith(FACTS) and self.spark.catalog.tableExists(name)):
                self.spark.createDataFrame(table).createOrReplaceTempView(name)


def _place(job: Job, feed: Feed, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Write each row as triples, and give a copy to each chunk that needs it."""
    needs = [job.keys(feed, [chunk]) for chunk in job.chunks]
    for batch in batches:
        events = feed.events(pa.table(batch))
        for number, keys in enumerate(needs):
            inside = events.filter((pc.field("key") >= keys.start) & (pc.field("key") < keys.end))
            yield from inside.append_column("chunk", pa.repeat(number, len(inside))).cast(_PLACED).to_batches()


@contextmanager
def _forgetting_plans() -> Iterator[None]:
    """Py4J's proxies lie in cycles. Until they are collected, Java keeps the plan, with its copy of the facts."""
    try:
        yield
    finally:
        gc.collect(1)


@contextmanager
def _blaming_the_query() -> Iterator[None]:
    """A lost executor is not the query's fault, and has to fail the run so that it is tried again."""
    try:
        yield
    except (PySparkException, Py4JJavaError) as error:
        text = str(error)
        if ours := re.search(r"QueryFailed: (.*)", text):
            raise QueryFailed(ours[1]) from error
        if _TOO_LARGE.search(text):
            raise QueryFailed("its results for one step are too large for Spark. Check its joins.") from error
        if isinstance(error, AnalysisException | ArithmeticException):
            raise QueryFailed(f"Spark could not run it: {text.strip().partition(chr(10))[0][:200]}") from error
        raise


def literal_path(path: str) -> str:
    """Hadoop takes a path for a pattern."""
    return re.sub(r"[\[\]{}*?\\]", r"\\\g<0>", path)
