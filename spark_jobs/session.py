"""Starts Spark, on loopback unless a master is named, with its log in a file."""

import logging
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from spark_jobs.cluster import PARTITIONS, is_local, require_master
from waves.errors import WavesError
from waves.jars import java

log = logging.getLogger(__name__)

SPARK_ERRORS = (PySparkException, Py4JError)
_PY4J_PREAMBLE = re.compile(r"\AAn error occurred while calling .*\n: (?:[\w.$]+: )?")
_WORKERS_ERROR = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)+(?:waves\.errors\.\w+: )?(.+)")
_LOG_BYTES = 20_000_000

_DEFAULTS = {
    "spark.app.name": "waves",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # Each BIND of a rule takes the analyser a round or two, and its default stops at 100.
    "spark.sql.analyzer.maxIterations": "2000",
    # A micro-batch is cached for the few seconds that it takes.
    "spark.sql.inMemoryColumnarStorage.compressed": "false",
    # A slice is a few megabytes and yet a second of work. Spark would give all under 4 MB to one task.
    "spark.sql.files.openCostInBytes": "256k",
    # With a partition a core there is nothing to adapt, and it plans each query again at every stage.
    "spark.sql.adaptive.enabled": "false",
    # Without Hadoop's native library, the default one starts a process for each file of a checkpoint that it renames.
    "spark.sql.streaming.checkpointFileManagerClass": (
        "org.apache.spark.sql.execution.streaming.checkpointing.FileSystemBasedCheckpointFileManager"
    ),
    # No table is stored, but Spark would make this folder where it is started, and misspell a path with a space.
    "spark.sql.warehouse.dir": f"file:{tempfile.gettempdir()}",
}
# Twenty times Java's thresholds. Code that handles rows still passes them at once, and Spark's planner, whose
# optimisation took more than all the queries, mostly does not.
_PATIENT_COMPILER = (
    "-XX:Tier4InvocationThreshold=100000 -XX:Tier4MinInvocationThreshold=12000 "
    "-XX:Tier4CompileThreshold=300000 -XX:Tier4BackEdgeThreshold=800000"
)
# The driver holds each table of facts several times over: in the plan, in tasks, and as a broadcast.
_HEAP_MB, _SENSORS_A_MB = 2048, 300
_COLLECTOR = "-XX:+UseParallelGC -XX:GCTimeRatio=4"
# A third of our least heap, from the start. In a smaller one it would leave the old generation no room.
_YOUNG = "-XX:NewSize=680m"
_LOCAL = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    # Each task takes pages of 64 MB by default, and the JVM would sooner grow its heap than collect them.
    "spark.buffer.pageSize": "2m",
    # With Spark's default of 200 partitions, a micro-batch spends its time starting empty tasks.
    PARTITIONS: str(os.cpu_count() or 2),
    # Spark lists the source's folder this often while it waits for the clock. Its default is 10 ms.
    "spark.sql.streaming.pollingDelay": "25ms",
}
# There, each listing is a request to a server.
_CLUSTER = {"spark.sql.streaming.pollingDelay": "200ms"}


def spark_session(
    settings: Mapping[str, Any], log_file: Path, threads: int | None = None, sensors: int = 0
) -> SparkSession:
    """The process's one session. `settings` is the site's [spark] table, whose keys may leave out "spark.".

    With no master named, it runs here, in as many `threads` as there are cores unless told.
    The driver's heap grows with the site's number of `sensors`.
    """
    # Only Arrow tables cross between Python and Spark here, never pandas frames.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    own = dict(_flatten(settings))
    if SparkContext._active_spark_context is None:
        _start(dict(own), log_file, threads, sensors)
    spark = SparkSession.builder.config(map={**own}).getOrCreate()
    # Generated SQL gives local time its zone explicitly, and expects none anywhere else.
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    return spark


def _start(own: dict[str, str], log_file: Path, threads: int | None, sensors: int) -> None:
    # Under spark-submit the JVM is already running, with the properties and the log that it was given.
    if is_submitted := "PYSPARK_GATEWAY_PORT" in os.environ:
        SparkContext._ensure_initialized()
        own = dict(SparkConf().getAll()) | own
    master = own.setdefault("spark.master", f"local[{threads or '*'}]")
    require_master(master)
    # The general path runs in Python workers, which need this environment's packages. PySpark reads only the variable.
    os.environ["PYSPARK_PYTHON"] = own.get("spark.pyspark.python") or os.environ.get("PYSPARK_PYTHON", sys.executable)
    defaults = _DEFAULTS | ({} if is_submitted else _driver(own, sensors)) | (_LOCAL if is_local(master) else _CLUSTER)
    conf, gateway = SparkConf().setAll(list((defaults | own).items())), SparkContext._gateway
    if not gateway:
        _require_java()
        log.info("Starting Spark; its log is %s", log_file)
        log_file.parent.mkdir(parents=True, exist_ok=True)
        if log_file.exists() and log_file.stat().st_size > _LOG_BYTES:
            log_file.replace(log_file.with_suffix(".log.1"))
        with log_file.open("ab") as output:
            gateway = launch_gateway(conf, {"stdout": output, "stderr": output})
    SparkContext(conf=conf, gateway=gateway)


def _driver(own: Mapping[str, str], sensors: int) -> dict[str, str]:
    options = [_PATIENT_COMPILER]
    # Java does not start with two collectors.
    if not re.search(r"-XX:\+Use\w+GC\b", own.get("spark.driver.extraJavaOptions", "")):
        options += [_COLLECTOR] if "spark.driver.memory" in own else [_COLLECTOR, _YOUNG]
    heap = f"{_HEAP_MB + sensors // _SENSORS_A_MB}m"
    return {"spark.driver.memory": heap, "spark.driver.defaultJavaOptions": " ".join(options)}


def failure_of(error: Exception, log_file: Path) -> str:
    """One line of it. The rest, which is pages long, goes to the log."""
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with log_file.open("a", encoding="utf-8") as output:
        print(error, file=output)
    in_worker = _WORKERS_ERROR.search(str(error))
    cause = in_worker[1] if in_worker else _PY4J_PREAMBLE.sub("", str(error).strip()).partition("\n")[0]
    return f"Spark failed: {cause[:200]}"


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads `driver.memory = "4g"` as a table inside a table."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield (
                "spark." + (prefix + key).removeprefix("spark."),
                str(value).lower() if isinstance(value, bool) else str(value),
            )


def _require_java() -> None:
    try:
        java()
    except WavesError as error:
        raise WavesError(f"Spark cannot start: {error} Or add --engine duckdb.") from None
