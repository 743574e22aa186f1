"""An Apache Kafka broker on loopback, which is also a controller: its own, or one of a cluster's."""

import base64
import shutil
import struct
import subprocess
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from streaming.servers.ports import LOOPBACK, free_port, reply, require_free
from streaming.servers.service import Service
from waves.errors import WavesError
from waves.files import flush, unique_name
from waves.jars import class_path, java

LIBRARIES = ("org.apache.kafka:kafka_2.13:4.3.2", "org.slf4j:slf4j-simple:1.7.36")

_JAVA_OPTIONS = (
    "-Xms64m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:-UsePerfData",
    # The optimising compiler would take more of a small machine than it gives back.
    "-XX:TieredStopAtLevel=1",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ssXXX",
)
_SETTINGS = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "offsets.retention.minutes": 90 * 24 * 60,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.num.partitions": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "num.network.threads": 2,
    "num.io.threads": 2,
    "background.threads": 2,
    "group.coordinator.threads": 1,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
    # With no replica, only the disk keeps a message through a power cut.
    "log.flush.interval.ms": 1000,
    "log.flush.scheduler.interval.ms": 1000,
    # After a crash, the broker cannot register again until its old session has run out.
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
}
_CORRELATION = b"wave"
_API_VERSIONS = struct.pack(">ihh4sh", 10, 18, 0, _CORRELATION, -1)


class Seat(NamedTuple):
    """A broker's place in a cluster."""

    cluster: str
    node: int
    """From 1."""
    controller_ports: tuple[int, ...]
    """Of every node, in order."""


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class Broker(Service):
    ready_sign = "Kafka Server started"
    start_s = 600.0
    """After a crash, it first checks the end of each topic."""

    def __init__(
        self, folder: Path, port: int, log: Path, settings: Mapping[str, object] | None = None, seat: Seat | None = None
    ) -> None:
        """`settings` are Kafka's own, and replace ours. Their `listeners` are added to ours."""
        super().__init__(f"Kafka broker {seat.node}" if seat else "Kafka", log)
        self.folder: Path = folder.absolute()
        self.port = port
        self.address = f"{LOOPBACK}:{port}"
        self._settings = dict(settings or {})
        self._seat = seat

    def prepare(self) -> list[str]:
        if self._seat is None:
            require_free(self.port, self.name, "kafka_port under [live]")
        seat = self._seat or Seat(new_cluster_id(), 1, (free_port(self.port),))
        command = [java(), *_JAVA_OPTIONS, "-cp", class_path(*LIBRARIES)]
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (self.folder / "data").is_dir():
            self._format(command, seat)
        return [*command, "kafka.Kafka", self._configure("data", seat)]

    def answers(self) -> bool:
        return reply(self.port, _API_VERSIONS, 8)[4:] == _CORRELATION

    def _configure(self, data: str, seat: Seat) -> str:
        """`data` is relative, since a comma in the site's path would make two folders of it."""
        controller = f"{LOOPBACK}:{seat.controller_ports[seat.node - 1]}"
        voters = ",".join(f"{node}@{LOOPBACK}:{port}" for node, port in enumerate(seat.controller_ports, 1))
        listeners = [f"PLAINTEXT://{self.address}", f"CONTROLLER://{controller}", self._settings.get("listeners")]
        settings = (
            _SETTINGS | self._settings | {"log.dirs": data, "node.id": seat.node, "controller.quorum.voters": voters}
        )
        settings["listeners"] = ",".join(str(each) for each in listeners if each)
        file = self.folder / "server.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return str(file)

    def _format(self, command: list[str], seat: Seat) -> None:
        for remains in self.folder.glob("draft-*"):
            shutil.rmtree(remains, ignore_errors=True)
        draft = self.folder / f"draft-{unique_name()}"
        arguments = ["format", f"--cluster-id={seat.cluster}", "--config", self._configure(draft.name, seat)]
        with self.log.open("ab") as log:
            tool = subprocess.run(
                [*command, "kafka.tools.StorageTool", *arguments],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                check=False,
                start_new_session=True,
            )
        if tool.returncode:
            raise WavesError(f"Kafka could not prepare its folder {self.folder}. See {self.log}.")
        flush(draft)
        draft.rename(self.folder / "data")
