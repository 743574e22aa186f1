"""What a session needs when its executors are elsewhere. Spark itself would wait for them for ever."""

import logging
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from urllib.parse import urlsplit

from py4j.protocol import Py4JError
from pyspark import SparkContext
from pyspark.sql import SparkSession

from waves.errors import InputError, WavesError
from waves.timeline import SECOND, parse_duration

log = logging.getLogger(__name__)

PARTITIONS, PATIENCE = "spark.sql.shuffle.partitions", "spark.waves.patience"
_WITHOUT = "To run without the cluster, add --engine duckdb."
_INSTALL = "Install this WAVES on each worker, under the same path, or name its Python in [spark] pyspark.python."
_CAUSES = {
    r"File (?:file:)?(/[^\n]*?) does not exist|(/[^\n:]*?) \(Permission denied\)": (
        "the executors cannot read {}. Share its folder with each worker, under the same path, "
        "or keep the lake on S3 with [lake] in site.toml."
    ),
    r'Cannot run program "([^"]+)"': f"the executors cannot start {{}}. {_INSTALL}",
    r"No module named '?([\w.]+)": f"the executors' Python has no module {{}}. {_INSTALL}",
    r"PYTHON_VERSION_MISMATCH\W+Python in worker has different version\W+([\d.]+)": (
        f"the executors have Python {{}}, which is not this machine's. {_INSTALL}"
    ),
}


def is_local(master: str | None) -> bool:
    return str(master).partition("[")[0] == "local"


def require_master(master: str) -> None:
    """Spark takes a minute to give up on a standalone master, and then does not say why."""
    if not master.startswith("spark://"):
        return
    try:
        places = [urlsplit(f"//{each}") for each in master.removeprefix("spark://").split(",")]
        addresses = [(each.hostname, each.port) for each in places if each.hostname and each.port and not each.path]
    except ValueError:
        places, addresses = [], []
    if not addresses or len(addresses) < len(places):
        raise InputError(f'"{master}" is not the address of a Spark master. Write it as "spark://host:7077".')
    for address in addresses:
        with suppress(OSError), socket.create_connection(address, timeout=10):
            return
    raise WavesError(f"no Spark master answers at {master}. Start it, or correct [spark] master. {_WITHOUT}")


def fit_partitions(spark: SparkSession) -> None:
    """One for each core that the cluster gives now, unless a number was set."""
    context = spark.sparkContext
    if not context._conf.contains(PARTITIONS):
        spark.conf.set(PARTITIONS, str(context.defaultParallelism))


@contextmanager
def watching_executors(spark: SparkSession, errors: tuple[type[Exception], ...]) -> Iterator[None]:
    """Fail work that has had no executor for too long, and give a remedy for the `errors` that only a cluster has."""
    context = spark.sparkContext
    if is_local(context.master):
        yield
        return
    watch = _Watch(context)
    watch.await_first()
    fit_partitions(spark)
    thread = Thread(target=watch.run, daemon=True)
    thread.start()
    try:
        yield
    except errors as error:
        if watch.has_given_up:
            raise watch.failure() from error
        for sign, remedy in _CAUSES.items():
            if found := re.search(sign, str(error)):
                raise WavesError(remedy.format(found[found.lastindex or 0])) from error
        raise
    finally:
        watch.ended.set()
        thread.join()


class _Watch:
    def __init__(self, context: SparkContext) -> None:
        self._context, self._master, self._jvm = context, context.master, context._jsc.sc()
        self._patience = context._conf.get(PATIENCE, "2min")
        try:
            self._patience_s = parse_duration(self._patience) / SECOND
        except InputError as error:
            raise InputError(f"[spark] waves.patience: {error}") from None
        self.ended, self.has_given_up = Event(), False

    def await_first(self) -> None:
        """Before any rule's own time limit begins. Dynamic allocation gives none until there is work."""
        is_dynamic = self._context._conf.get("spark.dynamicAllocation.enabled", "false").lower() == "true"
        if is_dynamic or self._has_executor():
            return
        log.info("Waiting for executors from %s", self._master)
        deadline = time.monotonic() + self._patience_s
        while not self._has_executor():
            if time.monotonic() > deadline or self._jvm.isStopped():
                raise self.failure()
            time.sleep(0.1)

    def run(self) -> None:
        served_at = time.monotonic()
        with suppress(Py4JError):
            while not self.ended.wait(1):
                if self._has_executor() or not self._context.statusTracker().getActiveJobsIds():
                    served_at = time.monotonic()
                elif time.monotonic() - served_at > self._patience_s:
                    self.has_given_up = True
                    self._context.cancelAllJobs()

    def failure(self) -> WavesError:
        if self._jvm.isStopped():
            return WavesError(
                f"{self._master} has ended the application, as it does when executors keep failing. Check that "
                f"the workers have Spark {self._context.version}, and can reach [spark] driver.host. {_WITHOUT}"
            )
        return WavesError(
            f"{self._master} has given no executor for {self._patience}. Check that it has live workers with free "
            f"cores and the memory of [spark] executor.memory, or raise [spark] waves.patience. {_WITHOUT}"
        )

    def _has_executor(self) -> bool:
        return bool(self._jvm.getExecutorIds().nonEmpty())
