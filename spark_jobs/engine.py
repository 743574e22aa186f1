"""Runs the filter graph in Spark Structured Streaming.

Spark's own windows never emit the last ones of a bounded replay, so it is not asked to keep windows. It gives the
offsets, triggers and checkpoints, and each micro-batch runs the same pure step as DuckDB does.
"""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming.query import StreamingQuery

from spark_jobs.backend import SparkBackend, literal_path
from spark_jobs.batches import SLICE_SCHEMA, Batches, as_readings
from spark_jobs.cluster import fit_partitions, is_local, watching_executors
from spark_jobs.handover import handing_over
from spark_jobs.session import SPARK_ERRORS, failure_of, spark_session
from waves.background import in_background
from waves.database import open_duckdb
from waves.engines import Replay
from waves.engines.duckdb import DuckDBBackend
from waves.errors import WavesError
from waves.filters import Step, advance
from waves.lake import Readings
from waves.query import Backend
from waves.query.streams import READINGS
from waves.site import Site
from waves.timeline import Span

log = logging.getLogger(__name__)

_REMEDY = " Committed days are intact; run again."
# Any first query spends seconds loading classes. This one does so while the rules compile, on the other core.
_FIRST_QUERY = "SELECT id % 2, sum(id) FROM range(2) JOIN range(2) USING (id) GROUP BY 1"


class SparkEngine:
    name = "spark"
    streams = True

    _starting: Future[None] | None = None

    def warm_up(self, site: Site) -> None:
        def start() -> None:
            with logged_session(site, site.var, _REMEDY) as spark:
                if is_local(spark.sparkContext.master):
                    spark.sql(_FIRST_QUERY).toArrow()

        self._starting = in_background(start)

    def replay(self, replay: Replay) -> Iterator[Step]:
        if self._starting:
            self._starting.result()
        with logged_session(replay.lake.site, replay.folder, _REMEDY) as spark:
            yield from _stream(spark, replay)

    @contextmanager
    def backend(self, site: Site | None, scratch: Path) -> Iterator[Backend]:
        with logged_session(site, scratch) as spark:
            yield SparkBackend(spark)


@contextmanager
def logged_session(site: Site | None, scratch: Path, remedy: str = "") -> Iterator[SparkSession]:
    """Spark's errors are pages long, so they go to its log. Without a site, that is kept only after one."""
    log_file = (site.var / "logs" if site else scratch) / "spark.log"
    try:
        spark = spark_session(site.settings.spark if site else {}, log_file, sensors=len(site.sensors) if site else 0)
        with watching_executors(spark, SPARK_ERRORS):
            yield spark
    except SPARK_ERRORS as error:
        failure = failure_of(error, log_file)
        kept = log_file if site else shutil.copy(log_file, tempfile.mkdtemp(prefix="waves-"))
        raise WavesError(f"{failure}\nSee {kept}.{remedy}") from error


def _stream(spark: SparkSession, replay: Replay) -> Iterator[Step]:
    readings, state = Readings(replay.lake), replay.state
    with ExitStack() as stack:
        handover = stack.enter_context(handing_over(spark, replay.lake.site, replay.folder))
        resuming, batches = replay.folder.exists(), Batches(replay.folder, handover)
        try:
            batches.check(state.watermark, partial(replay.graph.reach, READINGS))
            query, done = stack.enter_context(_started(spark, replay, batches))
        except (*SPARK_ERRORS, OSError, ValueError):
            if not resuming:
                raise
            log.warning("The checkpoint of an interrupted run is unusable, so the replay starts over")
            shutil.rmtree(replay.folder)
            batches = Batches(replay.folder, handover)
            query, done = stack.enter_context(_started(spark, replay, batches))

        if done:
            log.info("Resuming after %d micro-batches", len(done))
            state = done[-1].state
            yield from done
        # One slice at a time: the file source orders files by modification time, and here has none to order.
        for batch, watermark in zip(count(len(done)), replay.clock.release(after=state.watermark)):
            batches.release(batch, readings, Span(state.watermark, watermark))
            if later := [each for each in replay.clock.watermarks if each > watermark]:
                batches.prepare(readings, Span(watermark, later[0]))
            _await(query, batches, batch)
            step = batches.step(batch)
            state = step.state
            batches.drop_slices(batch, replay.graph.reach(READINGS, watermark))
            yield step


@contextmanager
def _started(spark: SparkSession, replay: Replay, batches: Batches) -> Iterator[tuple[StreamingQuery, list[Step]]]:
    """Start the streaming query, and let it finish what an interrupted run had released."""
    released = max(batches.slices(), default=-1) + 1
    start, address = replay.state.watermark, batches.open_source()
    if not released and (earlier := Span(replay.graph.reach(READINGS, start), start)):
        batches.release(-1, Readings(replay.lake), earlier)
    source = spark.readStream.schema(SLICE_SCHEMA).option("basePath", address).parquet(literal_path(address))
    sink = source.writeStream.foreachBatch(partial(_micro_batch, replay, batches))
    # Spark keeps no state of its own here, so only the driver reads the checkpoint.
    query = sink.option("checkpointLocation", f"file:{batches.checkpoint}").start()
    try:
        if released:
            _await(query, batches, released - 1)
        yield query, [batches.step(batch) for batch in range(released)]
    finally:
        query.stop()


def _await(query: StreamingQuery, batches: Batches, batch: int) -> None:
    # A listing begun just before the slice was released can end the wait early, but only once.
    for _ in range(3):
        query.processAllAvailable()
        if batches.is_done(batch):
            return
    raise PySparkException(f"micro-batch {batch} did not run: the checkpoint and the slices disagree")


def _micro_batch(replay: Replay, batches: Batches, readings: DataFrame, batch: int) -> None:
    """Spark repeats a batch whose commit it did not record. The step is stored by batch id, so that changes nothing."""
    if batches.is_done(batch):
        return
    spark, slices = readings.sparkSession, batches.slices()
    state = batches.step(batch - 1).state if batch else replay.state
    reach = replay.graph.reach(READINGS, state.watermark)
    kept = (file for each, (watermark, file) in slices.items() if each < batch and watermark > reach)
    carried = [literal_path(batches.handover.address(file)) for file in kept]
    fit_partitions(spark)
    # Each rule would otherwise read and decode the slice again.
    readings.persist()
    try:
        if not is_local(spark.sparkContext.master):
            # Two stages of the first rule would each read it, on two executors, before either had cached it.
            readings.count()
        window = readings.union(spark.read.schema(SLICE_SCHEMA).parquet(*carried)) if carried else readings
        as_readings(window).createOrReplaceTempView(READINGS)
        with open_duckdb(replay.lake.scratch / "nearby") as db:
            step = advance(replay.graph, state, slices[batch][0], SparkBackend(spark), DuckDBBackend(db))
    finally:
        readings.unpersist()
    batches.save(batch, step)
