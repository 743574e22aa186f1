"""The parallel part of the quick-view: a streaming query from a pass's blocks to its decoded blocks.

It keeps no state but its offsets. A micro-batch that is done again writes its blocks again, which the sorter drops.
"""

import json
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event

from pyspark.errors import StreamingQueryException
from pyspark.sql import SparkSession
from pyspark.sql.streaming.query import StreamingQuery

from spark_jobs.quickview_task import SCHEMA, decode_batches
from spark_jobs.session import SPARK_ERRORS, failure_of, spark_session
from spark_jobs.source import connect
from streaming.quickview.notices import AllDecoded, Begun, Notices
from streaming.quickview.passes import Pass
from streaming.quickview.sending import LARGEST_MESSAGE
from streaming.quickview.topology import Topology
from streaming.quickview.waiting import Stopped
from waves.background import in_background
from waves.errors import WavesError
from waves.jars import java

log = logging.getLogger(__name__)

_CHATTER = (
    # It looks for the connector's metrics where jars added to a session are not, and logs two traces a micro-batch.
    "org.apache.spark.sql.execution.ui.SQLAppStatusListener",
    # It warns of each micro-batch that outlasts the trigger.
    "org.apache.spark.sql.execution.streaming.runtime.ProcessingTimeExecutor",
)
_BYTES_A_TASK = 64 * 2**20
_MOST_BYTES = 512 * 2**20
"""Of a micro-batch. Spark's producers hold a little of it at a time, and the rest waits in Kafka."""
_TRIES = 3
"""In a row, with no micro-batch done between them."""


def start_spark(topology: Topology) -> SparkSession:
    java()
    with _explaining(topology):
        spark = spark_session(topology.spark, _log_file(topology), threads=topology.parallelism)
        assert spark._jvm
        for name in _CHATTER:
            spark._jvm.org.apache.logging.log4j.core.config.Configurator.setLevel(name, "ERROR")
        return spark


def decode(spark: SparkSession, pass_: Pass, stop: Event) -> None:
    """Until every block of the pass is decoded and stored."""
    with _explaining(pass_.topology), pass_.explaining(), Notices(pass_, stop) as notices:
        options = connect(spark, pass_.clients)
        begun = notices.beginning()
        notices.catch_up()
        if not notices.is_decoded:
            _persevere(partial(_start, spark, options, pass_, begun), pass_, notices, stop)
            notices.post(AllDecoded())
        pass_.forget_checkpoints()


def _persevere(start: Callable[[], StreamingQuery], pass_: Pass, notices: Notices, stop: Event) -> None:
    failures = 0
    while True:
        query = start()
        try:
            return _follow(query, notices, stop)
        except StreamingQueryException as error:
            failures = 1 if any(each.numInputRows for each in query.recentProgress) else failures + 1
            if failures >= _TRIES:
                raise
            log.warning("%s Starting its query again.", failure_of(error, _log_file(pass_.topology)))
        finally:
            query.stop()


def _follow(query: StreamingQuery, notices: Notices, stop: Event) -> None:
    def drain() -> None:
        # The first call may be answered by a look at Kafka that began before the last block was there.
        query.processAllAvailable()
        query.processAllAvailable()

    def check() -> None:
        if stop.is_set():
            raise Stopped
        if not query.isActive:
            raise query.exception() or WavesError("Spark has stopped the decoders. Start them again.")

    while not notices.is_sent:
        check()
        notices.look(200)
    drained = in_background(drain)
    while not wait([drained], 0.1).done:
        check()
    check()
    drained.result()


def _start(spark: SparkSession, options: dict[str, str], pass_: Pass, begun: Begun) -> StreamingQuery:
    batch_bytes = min(_BYTES_A_TASK * begun.partitions, _MOST_BYTES)
    source = {
        "assign": json.dumps({pass_.blocks: list(range(begun.partitions))}),
        "startingOffsets": "earliest",
        "maxOffsetsPerTrigger": str(batch_bytes // begun.block_size),
        # The sorter names a block that is gone, and keeps all before it.
        "failOnDataLoss": "false",
        "groupIdPrefix": f"{pass_.topology.prefix}.spark",
        "kafka.allow.auto.create.topics": "false",
        "kafka.max.partition.fetch.bytes": str(LARGEST_MESSAGE),
        "kafka.receive.buffer.bytes": "-1",
    }
    sink = {
        "topic": pass_.decoded,
        "checkpointLocation": f"file:{pass_.checkpoints / begun.id}",
        "kafka.acks": "all",
        "kafka.enable.idempotence": "true",
        "kafka.max.request.size": str(LARGEST_MESSAGE),
        "kafka.send.buffer.bytes": "-1",
    }
    blocks = spark.readStream.format("kafka").options(**options, **source).load().select("partition", "key", "value")
    decoded = blocks.mapInArrow(partial(decode_batches, begun.profile), SCHEMA)
    writer = decoded.writeStream.format("kafka").options(**options, **sink)
    return writer.trigger(processingTime="200 milliseconds").start()


@contextmanager
def _explaining(topology: Topology) -> Iterator[None]:
    try:
        yield
    except SPARK_ERRORS as error:
        raise WavesError(f"{failure_of(error, _log_file(topology))}\nSee {_log_file(topology)}.") from error


def _log_file(topology: Topology) -> Path:
    return topology.home / "logs" / "spark.log"
