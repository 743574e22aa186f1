"""Reads numbered messages back in order, from partitions that hold them late, early or twice."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, Self

from kafka import TopicPartition

from streaming.clients import KafkaClients

_HELD = 32 * 2**20
_FETCH = 4 * 2**20


def address(number: int, partitions: int) -> tuple[int, bytes]:
    """A message's partition and key."""
    return number % partitions, number.to_bytes(8)


@dataclass
class _Lane:
    partition: TopicPartition
    records: deque[Any] = field(default_factory=deque)
    held: int = 0
    skipped: int | None = None
    """The offset of the first message that came before its turn."""


class InOrder:
    """Memory is bounded whatever the disorder: a lane that runs ahead is paused, and an early message is read again."""

    def __init__(self, clients: KafkaClients, topic: str, partitions: int) -> None:
        self._consumer = clients.consumer(
            fetch_max_wait_ms=100, max_partition_fetch_bytes=_FETCH, fetch_max_bytes=_HELD, metrics_enabled=False
        )
        self._lanes = [_Lane(TopicPartition(topic, each)) for each in range(partitions)]
        self._consumer.assign([lane.partition for lane in self._lanes])
        self.awaited = 0

    def take(self) -> bytes | None:
        """The awaited message, or None if a short wait did not bring it."""
        if (value := self._find()) is None:
            self._fetch()
            return self._find()
        return value

    def is_exhausted(self) -> bool:
        """Whether the awaited message is nowhere in what its partition holds now."""
        lane = self._lane
        end = self._consumer.end_offsets([lane.partition], timeout_ms=5_000)[lane.partition]
        position = self._consumer.position(lane.partition, timeout_ms=5_000)
        return not lane.records and position is not None and position >= end

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    @property
    def _lane(self) -> _Lane:
        return self._lanes[self.awaited % len(self._lanes)]

    def _find(self) -> bytes | None:
        lane = self._lane
        while lane.records:
            record = lane.records.popleft()
            lane.held -= len(record.value)
            number = int.from_bytes(record.key)
            if number > self.awaited and lane.skipped is None:
                lane.skipped = record.offset
            elif number == self.awaited:
                self.awaited += 1
                self._go_back(lane)
                return bytes(record.value)
        return None

    def _go_back(self, lane: _Lane) -> None:
        if lane.skipped is not None:
            self._consumer.seek(lane.partition, lane.skipped)
            lane.records.clear()
            lane.held, lane.skipped = 0, None

    def _fetch(self) -> None:
        paused = self._consumer.paused()
        for lane in self._lanes:
            is_ahead = lane.held > _HELD // len(self._lanes)
            if is_ahead != (lane.partition in paused):
                (self._consumer.pause if is_ahead else self._consumer.resume)(lane.partition)
        for partition, records in self._consumer.poll(200).items():
            lane = self._lanes[partition.partition]
            for record in records:
                if record.key and record.value is not None:
                    lane.records.append(record)
                    lane.held += len(record.value)
