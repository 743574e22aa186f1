"""How far each filter has come, and what holds it back."""

from contextlib import closing
from dataclasses import dataclass, replace

from kafka import TopicPartition

from streaming.connections import Connections
from streaming.epochs import NATIVE, Epoch
from streaming.leases import holder, problem
from waves.timeline import Instant

_NO_HISTORY = "no day near these readings has been run, so the detectors have no history."


@dataclass(frozen=True)
class Progress:
    filter: str
    worker: str | None
    watermark: Instant | None
    problem: str | None
    unread: int | None = None
    """For the native filter, the sensors' messages that have yet to be archived."""
    late: int | None = None
    """And the readings of this epoch that came after their time had closed."""


def progress(connections: Connections) -> list[Progress]:
    native, *others = checkpointed(connections)
    return [replace(native, unread=unread(connections)), *others]


def checkpointed(connections: Connections) -> list[Progress]:
    """All that Redis can tell."""
    names = connections.names
    with closing(connections.redis()) as redis:
        epoch = Epoch.current(redis, names)

        def row(name: str) -> Progress:
            at = int(redis.hget(epoch.key(names, "filter", name), "watermark") or epoch.midnight) if epoch else None
            return Progress(name, holder(redis, names, name), at, problem(redis, names, name))

        native = row(NATIVE)
        if epoch is None:
            return [native]
        late = int(redis.hget(epoch.key(names, "filter", NATIVE), "late") or 0)
        native = replace(native, late=late, problem=native.problem or (None if epoch.is_warm else _NO_HISTORY))
        return [
            native,
            *map(row, epoch.filters),
            *(Progress(name, None, None, why) for name, why in epoch.broken.items()),
        ]


def unread(connections: Connections) -> int:
    topic = TopicPartition(connections.names.sensors, 0)
    with closing(connections.consumer(connections.names.native_group)) as consumer:
        if not consumer.partitions_for_topic(topic.topic):
            return 0
        read = max(consumer.committed(topic) or 0, consumer.beginning_offsets([topic])[topic])
        return int(consumer.end_offsets([topic])[topic] - read)
