"""Runs one filter for as long as its lease and its epoch last.

A step's results go to its topic, and its alerts to the journal, before its checkpoint is saved, and only then are the
offsets committed. A crash in between repeats the step, which gives the same, and which its readers drop.
"""

from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import pyarrow as pa
from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import OffsetOutOfRangeError

from streaming.alerts import journal_alerts
from streaming.checkpoints import Checkpoint
from streaming.connections import Connections
from streaming.epochs import NATIVE, Epoch
from streaming.inlets import Inlet
from streaming.leases import Lease
from streaming.outlets import Formats, Outlet
from streaming.traffic import count
from streaming.windows import LONGEST_RING, RedisWindow, RingWindow, Window
from streaming.wire import Assembler, Hole
from waves.database import open_duckdb
from waves.engines.duckdb import DuckDBBackend
from waves.errors import WavesError
from waves.filters.step import advance_part
from waves.live.filters import LiveFilter, LiveStream
from waves.query.streams import READINGS
from waves.results import ALERTS, FAILURES, Results
from waves.timeline import ALWAYS, DAY, Instant, Span


class RuleFailed(WavesError):
    """It would fail again on the same readings, so it waits for the next epoch."""


class FilterRun:
    def __init__(
        self, connections: Connections, formats: Formats, lease: Lease, epoch: Epoch, part: LiveFilter, states: Results
    ) -> None:
        self._connections, self._formats, self._lease, self._epoch, self._part = (
            connections,
            formats,
            lease,
            epoch,
            part,
        )
        self._checkpoint = Checkpoint(lease, epoch)
        own = {watch.state_table for watch in part.graph.watches}
        self._state, positions = self._checkpoint.load({name: states[name] for name in own & states.keys()})
        self._inlets = {
            TopicPartition(connections.names.stream(each.name), 0): Inlet(
                each, Assembler(epoch.id, positions[each.name]), self._window(each), formats
            )
            for each in part.inputs
        }

    @property
    def _due(self) -> Instant:
        return self._part.pace.plan.windows.following(self._state.watermark)

    def run(self, stop: Event) -> None:
        with ExitStack() as stack:
            group = self._connections.names.group(self._part.name)
            self._consumer = stack.enter_context(closing(self._connections.consumer(group, auto_offset_reset="none")))
            self._outlet = self._part.output and stack.enter_context(closing(Outlet(self._connections, self._formats)))
            self._db = stack.enter_context(open_duckdb(Path(stack.enter_context(TemporaryDirectory(prefix="waves-")))))
            self._consumer.assign(list(self._inlets))
            for partition, inlet in self._inlets.items():
                self._consumer.seek(partition, inlet.assembler.position.offset)
            while not stop.is_set():
                if (watermark := self._next_watermark()) is not None:
                    self._save(stepped=self._step(watermark))
                elif self._receive():
                    self._save()

    def _window(self, stream: LiveStream) -> Window:
        """The same kind for every worker that takes the filter over."""
        due = self._part.pace.plan.windows.following(self._epoch.midnight)
        if due - self._part.reach(stream, due - 1) <= LONGEST_RING:
            return RingWindow()
        key = self._epoch.key(self._lease.names, "window", self._part.name, stream.name)
        return RedisWindow(self._lease, self._epoch.id, key)

    def _receive(self) -> bool:
        for partition, inlet in self._inlets.items():
            (self._consumer.pause if inlet.is_ahead(self._due) else self._consumer.resume)(partition)
        try:
            polled = self._consumer.poll(timeout_ms=500)
        except OffsetOutOfRangeError:
            raise Hole from None
        for partition, records in polled.items():
            for record in records:
                self._inlets[partition].receive(record)
        return bool(polled)

    def _next_watermark(self) -> Instant | None:
        """A filter that has fallen behind takes up to a day in one step, and so catches up."""
        reached = min(inlet.complete_until for inlet in self._inlets.values())
        if reached < (due := self._due):
            return None
        # A slower rule's stream is complete until its next evaluation, which the readings may not have reached.
        if reached > (seen := max(inlet.assembler.position.watermark or ALWAYS for inlet in self._inlets.values())):
            reached = min(reached, seen if seen >= due else self._checkpoint.watermark_of(NATIVE))
        return self._part.pace.plan.windows.latest(min(reached, due + DAY)) if reached >= due else None

    def _step(self, watermark: Instant) -> tuple[int, int]:
        """Returns how many new events it has read, and how many it has given."""
        part, before = self._part, self._state.watermark
        read = {name: [blank] for name, blank in part.blanks.items()}
        for inlet in self._inlets.values():
            if inlet.stream.table in read:
                read[inlet.stream.table] += inlet.read(Span(part.reach(inlet.stream, before), watermark))
        inputs = {name: pa.concat_tables(tables) for name, tables in read.items()}
        streams = {inlet.stream.table: inlet.stream for inlet in self._inlets.values() if inlet.stream.table in read}
        new = sum(len(stream.within(inputs[table], Span(before, watermark))) for table, stream in streams.items())
        if READINGS in inputs:
            self._db.register(READINGS, inputs.pop(READINGS))
        step = advance_part(part.graph, self._state, watermark, DuckDBBackend(self._db), inputs)
        self._db.unregister(READINGS)
        if len(failures := step.results[FAILURES]):
            raise RuleFailed(failures["cause"][0].as_py())

        if self._outlet and (output := part.output):
            with self._lease.fenced(self._epoch.id):
                batch = output, Span(before, watermark), step.results[output.table]
                self._outlet.publish(self._epoch.id, self._lease.token, [batch])
        if len(alerts := step.results[ALERTS]):
            journal_alerts(part.graph.site, self._lease, self._epoch, alerts, watermark)
        self._state = step.state
        return new, len(step.results[part.output.table] if part.output else alerts)

    def _save(self, stepped: tuple[int, int] | None = None) -> None:
        with self._lease.fenced(self._epoch.id) as transaction:
            positions = {}
            for inlet in self._inlets.values():
                inlet.window.evict(self._part.reach(inlet.stream, self._state.watermark))
                positions[inlet.stream.name] = inlet.window.save(transaction, inlet.assembler.position)
            self._checkpoint.save_positions(transaction, positions)
            if stepped:
                self._checkpoint.save_state(transaction, self._state)
                count(transaction, self._lease.names, self._part.name, *stepped)
            transaction.execute()
        # The checkpoint says where to resume. These offsets show the lag to Kafka's own tools.
        offsets = {topic: OffsetAndMetadata(positions[each.stream.name].offset) for topic, each in self._inlets.items()}
        self._consumer.commit_async(offsets)
