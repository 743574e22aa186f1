"""The native filter: the one reader of sensors' messages. It archives them, and feeds the streams of readings."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import pyarrow as pa

from streaming.beginnings import basis_of, begin_epoch
from streaming.checkpoints import Checkpoint
from streaming.connections import Connections
from streaming.definitions import Definitions
from streaming.epochs import FROZEN, HEARD, NATIVE, Epoch, end_epoch
from streaming.intake import Intake
from streaming.leases import Lease
from streaming.outlets import Formats, Outlet
from streaming.topics import create_topics
from streaming.traffic import count
from waves.database import open_duckdb
from waves.filters import State
from waves.lake.archive import open_archive
from waves.lake.store import read_lake
from waves.live.filters import LiveStream, grains_of
from waves.live.midnight import readings_as_sent
from waves.live.release import Leap, Released, Releaser
from waves.timeline import ALWAYS, Instant

log = logging.getLogger(__name__)

_SECONDS_A_LOOK = 1
_SECONDS_A_WARNING = 60


class NativeRun:
    """It keeps no checkpoint but its watermark. Whoever takes over replays the archive, and publishes from there on."""

    def __init__(self, connections: Connections, formats: Formats, definitions: Definitions, lease: Lease) -> None:
        self._connections, self._formats, self._definitions, self._lease = connections, formats, definitions, lease
        self._looked_at = self._warned_at = -float("inf")
        self._late = 0

    def run(self, stop: Event) -> None:
        create_topics(self._connections)
        with ExitStack() as stack:
            self._archive = stack.enter_context(open_archive(self._definitions.site))
            self._intake = stack.enter_context(closing(Intake(self._connections, self._archive)))
            self._outlet = stack.enter_context(closing(Outlet(self._connections, self._formats)))
            self._db = stack.enter_context(open_duckdb(Path(stack.enter_context(TemporaryDirectory(prefix="waves-")))))
            while not stop.is_set():
                basis, published = basis_of(self._definitions, self._intake.source)
                epoch = self._current()
                if epoch is None or epoch.basis != basis:
                    epoch = self._begin(basis, published, is_warm=True)
                while leap := self._follow(basis, epoch, stop):
                    epoch = self._begin(basis, leap.midnight, is_warm=False)

    def _current(self) -> Epoch | None:
        return Epoch.current(self._lease.redis, self._lease.names)

    def _begin(self, basis: str, midnight: Instant | None, is_warm: bool) -> Epoch | None:
        """With no midnight, there is no epoch until the first readings have given one."""
        if midnight is None:
            end_epoch(self._lease.redis, self._lease.names)
            return None
        return begin_epoch(self._connections, self._definitions, self._lease, self._outlet, basis, midnight, is_warm)

    def _follow(self, basis: str, epoch: Epoch | None, stop: Event) -> Leap | None:
        """Until the epoch is over."""
        releaser = self._releaser(basis, epoch)
        published = Checkpoint(self._lease, epoch).load({})[0].watermark if epoch else ALWAYS
        read = 0
        for readings in self._readings(epoch, releaser):
            read += len(readings)
            released = releaser.feed(readings) if len(readings) else None
            if released or self._intake.is_due:
                self._intake.commit()
            if isinstance(released, Leap):
                return released
            if released and epoch and released.watermark > published:
                self._publish(epoch, released, read)
            read = 0 if released else read
            if stop.is_set() or self._is_over(basis, epoch):
                break
        self._intake.commit()
        return None

    def _releaser(self, basis: str, epoch: Epoch | None) -> Releaser:
        states = epoch.states(self._lease) if epoch else {}
        graph = self._definitions.graph(basis, states)
        with read_lake(graph.site) as lake:
            releaser = Releaser(graph.site, lake.numbers, self._db, epoch.midnight if epoch else None, grains_of(graph))
            if epoch and epoch.is_warm:
                releaser.recall(readings_as_sent(lake, epoch.midnight), states[FROZEN])
        return releaser

    def _readings(self, epoch: Epoch | None, releaser: Releaser) -> Iterator[pa.Table]:
        yield from self._archive.to_replay(epoch.midnight if epoch else ALWAYS)
        releaser.late = 0
        while True:
            yield self._intake.poll(self._definitions.site)
            self._warn(epoch, releaser)

    def _publish(self, epoch: Epoch, released: Released, read: int) -> None:
        lease, heard = self._lease, epoch.key(self._lease.names, HEARD)
        with lease.fenced(epoch.id) as transaction:
            if newcomers := released.newcomers:
                for name, first in (*newcomers.items(), ("", min(newcomers.values()))):
                    transaction.hsetnx(heard, name, first)
            transaction.execute()
        batches = ((LiveStream(measure), *batch) for measure, batch in released.batches.items())
        self._outlet.publish(epoch.id, lease.token, batches)
        with lease.fenced(epoch.id) as transaction:
            Checkpoint(lease, epoch).save_state(transaction, State(released.watermark))
            given = {measure: len(rows) for measure, (_, rows) in released.batches.items()}
            count(transaction, lease.names, NATIVE, read, sum(given.values()))
            for measure, readings in given.items():
                count(transaction, lease.names, measure, 0, readings)
            transaction.execute()

    def _is_over(self, basis: str, epoch: Epoch | None) -> bool:
        if time.monotonic() - self._looked_at < _SECONDS_A_LOOK:
            return False
        self._looked_at = time.monotonic()
        return self._current() != epoch or basis_of(self._definitions, self._intake.source)[0] != basis

    def _warn(self, epoch: Epoch | None, releaser: Releaser) -> None:
        if epoch and releaser.late:
            self._lease.redis.hincrby(epoch.key(self._lease.names, "filter", NATIVE), "late", releaser.late)
        self._late, releaser.late = self._late + releaser.late, 0
        if not (self._late or self._intake.refused) or time.monotonic() - self._warned_at < _SECONDS_A_WARNING:
            return
        if self._late:
            when = self._definitions.site.calendar.local(releaser.watermark).isoformat(timespec="minutes")
            log.warning("Readings from before %s still come. No live rule sees them, and waves lag counts them", when)
        if self._intake.refused:
            log.warning("Some messages could not be read. waves dead-letters lists them")
        self._warned_at, self._late, self._intake.refused = time.monotonic(), 0, 0
