"""Sends messages until every copy that the topic requires is stored."""

from collections import deque
from dataclasses import dataclass
from threading import Event
from typing import Any, Self

from kafka import KafkaProducer
from kafka.errors import KafkaError

from streaming.clients import KafkaClients
from streaming.producers import abandon
from streaming.quickview.waiting import Wait, despite_outages, is_refusal

LARGEST_MESSAGE = 8 * 2**20
"""Decoding can make a block larger."""
_IN_FLIGHT = 16 * 2**20
"""kafka-python has no bound of its own on what it holds."""


@dataclass
class _Message:
    partition: int
    key: bytes | None
    value: bytes
    outcome: Any = None


class Sender:
    """After a failure, all that is not known to be stored is sent again, in order. So readers may see repeats."""

    def __init__(self, clients: KafkaClients, topic: str, stop: Event) -> None:
        self._clients, self._topic, self._stop = clients, topic, stop
        self._producer: KafkaProducer | None = None
        self._pending: deque[_Message] = deque()
        self._pending_bytes = 0
        self._settled = Event()

    @property
    def unconfirmed(self) -> int:
        """All before these last ones are stored."""
        return len(self._pending)

    def send(self, value: bytes, partition: int = 0, key: bytes | None = None) -> None:
        """It waits while too much is under way."""
        self._pending.append(message := _Message(partition, key, value))
        self._pending_bytes += len(value)
        try:
            self._hand_over(message)
        except KafkaError as error:
            self._send_all_again(error)
        self._settle(_IN_FLIGHT)

    def look(self) -> None:
        """For a pause in the sending, in which a failure would go unseen."""
        self._settle(_IN_FLIGHT)

    def flush(self) -> None:
        self._settle(-1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _hand_over(self, message: _Message) -> None:
        if self._producer is None:
            self._producer = self._clients.producer(
                max_request_size=LARGEST_MESSAGE,
                request_timeout_ms=15_000,
                delivery_timeout_ms=30_000,
                metrics_enabled=False,
            )
        message.outcome = self._producer.send(self._topic, message.value, message.key, partition=message.partition)
        message.outcome.add_both(lambda _: self._settled.set())

    def _settle(self, most_bytes: int) -> None:
        wait = Wait(self._stop)
        while self._pending:
            self._settled.clear()
            outcome = self._pending[0].outcome
            if outcome.succeeded():
                self._pending_bytes -= len(self._pending.popleft().value)
                continue
            if outcome.failed():
                self._send_all_again(outcome.exception)
            elif self._pending_bytes <= most_bytes:
                return
            self._settled.wait(0.1)
            wait.go_on(f"Kafka to store a message in {self._topic}. Too few of its brokers may be running")

    def _send_all_again(self, error: KafkaError) -> None:
        if is_refusal(error):
            raise error

        def attempt() -> None:
            self._close()
            for message in self._pending:
                self._hand_over(message)

        despite_outages(attempt, self._stop)

    def _close(self) -> None:
        if self._producer:
            abandon(self._producer)
        self._producer = None
