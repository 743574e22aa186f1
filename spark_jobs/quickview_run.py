"""Runs all parts of a pass from one process: the synchroniser, Spark's driver and the sorter, each in a thread."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from threading import Event
from typing import Any

from kafka.errors import KafkaError

from spark_jobs.quickview_decoder import decode, start_spark
from streaming.quickview.brokers import find_brokers, own_cluster
from streaming.quickview.passes import Pass
from streaming.quickview.sorter import sort
from streaming.quickview.synchroniser import synchronise
from streaming.quickview.topology import Topology
from streaming.quickview.waiting import Stopped
from waves.background import in_background
from waves.files import unique_name
from waves.interrupts import on_interrupt
from waves.quickview.counters import Counters
from waves.quickview.products import Products
from waves.quickview.profile import Profile
from waves.quickview.summary import Summary

_GRACE_S = 15


def decode_distributed(
    topology: Topology,
    chunks: Iterable[bytes],
    profile: Profile,
    out: Path,
    watch: Callable[[Counters], None] = lambda _: None,
) -> Summary:
    """The same products as `waves.quickview.decode`. A second Ctrl-C gives up on what is still in Kafka."""
    stop, interrupts = Event(), count(1)

    def interrupt(_: int) -> None:
        if next(interrupts) > 1:
            stop.set()

    with on_interrupt(interrupt, chained=True), Products(profile, out) as products:
        spark = in_background(partial(start_spark, topology))
        with _new_pass(topology) as (pass_, tend):
            sorting = in_background(partial(sort, pass_, products, stop, watch))
            parts: list[Future[Any]] = [
                sorting,
                in_background(partial(synchronise, pass_, profile, chunks, stop)),
                in_background(lambda: decode(spark.result(), pass_, stop)),
            ]
            try:
                _see_through(parts, sorting, tend, stop)
            finally:
                stop.set()
                wait(parts, _GRACE_S)
            return sorting.result()


def _see_through(parts: Sequence[Future[Any]], last: Future[Any], tend: Callable[[], None], stop: Event) -> None:
    while not last.done():
        for part in parts:
            if part.done():
                part.result()
        if stop.is_set():
            raise Stopped
        tend()


@contextmanager
def _new_pass(topology: Topology) -> Iterator[tuple[Pass, Callable[[], None]]]:
    """With what must be called now and then to keep its brokers running. Nothing of it is left in Kafka."""
    name = f"run-{unique_name()}"
    if clients := find_brokers(topology):
        pass_ = Pass(name, topology, clients)
        try:
            yield pass_, partial(time.sleep, 0.1)
        finally:
            with suppress(KafkaError):
                pass_.drop()
    else:
        with own_cluster(topology, keep=False) as (cluster, supervisor):
            pass_ = Pass(name, topology, cluster.clients)
            try:
                yield pass_, supervisor.tend
            finally:
                pass_.forget_checkpoints()
