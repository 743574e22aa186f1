"""Opens clients to a Kafka cluster."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.net import KafkaNetClient

from streaming.diagnosis import check_kafka

Client = TypeVar("Client")


class KafkaClients:
    def __init__(self, kafka_options: dict[str, Any]) -> None:
        self.kafka_options = kafka_options

    def check_kafka(self, table: str) -> None:
        """Raises WavesError unless it answers and accepts us. The remedy names the `table` that has its settings."""
        check_kafka(self._options({}), table)

    def producer(self, **options: Any) -> KafkaProducer:
        defaults = {"acks": "all", "allow_auto_create_topics": False, "max_block_ms": 10_000}
        return self._open(KafkaProducer, defaults | options)

    def consumer(self, group: str | None = None, **options: Any) -> KafkaConsumer:
        """It commits only when told to."""
        defaults = {"group_id": group, "enable_auto_commit": False, "allow_auto_create_topics": False}
        return self._open(KafkaConsumer, defaults | {"auto_offset_reset": "earliest"} | options)

    def admin(self) -> KafkaAdminClient:
        return self._open(KafkaAdminClient, {})

    def _open(self, kind: Callable[..., Client], options: dict[str, Any]) -> Client:
        """A client that cannot reach the broker leaves its thread and sockets behind, at each try of a long outage."""
        with ExitStack() as on_failure:

            def network(**settings: Any) -> KafkaNetClient:
                opened = KafkaNetClient(**settings)
                on_failure.callback(opened.close)
                return opened

            client = kind(**self._options({"kafka_client": network} | options))
            on_failure.pop_all()
            return client

    def _options(self, own: dict[str, Any]) -> dict[str, Any]:
        return (
            {"client_id": "waves", "bootstrap_timeout_ms": 5_000, "reconnect_backoff_max_ms": 1_000}
            | self.kafka_options
            | own
        )
