"""The brokers of a topology: those that it names, or a cluster on loopback that WAVES starts and keeps running."""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from streaming.access import kafka_options
from streaming.clients import KafkaClients
from streaming.quickview.topology import Topology
from streaming.servers.addresses import await_leftovers
from streaming.servers.broker import Broker, Seat, new_cluster_id
from streaming.servers.ports import LOOPBACK, free_port, is_free
from streaming.servers.supervisor import Supervisor
from waves.errors import InputError, WavesError
from waves.files import is_locked, replacing

log = logging.getLogger(__name__)

_VERSION = 1
_SETTINGS = {
    # A broker that comes back would take its partitions over again in mid-pass.
    "auto.leader.rebalance.enable": "false",
    "replica.fetch.max.bytes": 8 * 2**20,
    "socket.send.buffer.bytes": -1,
    "socket.receive.buffer.bytes": -1,
    "replica.socket.receive.buffer.bytes": -1,
}


class Cluster:
    """Each broker is also a controller, so the cluster works while more than half of them do."""

    def __init__(self, folder: Path, size: int, logs: Path) -> None:
        cluster, before = _recorded(folder) or (new_cluster_id(), [])
        if before and len(before) != size:
            cause = f"it holds a cluster of {len(before)} brokers, not {size}. Delete it, with the passes in it."
            raise InputError(cause, folder)
        ports = [port for port in before if is_free(port)]
        while len(ports) < 2 * size:
            ports.append(free_port(*ports))
        with replacing(folder / "cluster.json") as draft:
            draft.write_text(json.dumps({"version": _VERSION, "id": cluster, "ports": ports[:size]}))
        seats = [Seat(cluster, node, tuple(ports[size:])) for node in range(1, size + 1)]
        self.brokers = [
            Broker(folder / str(seat.node), port, logs / f"kafka-{seat.node}.log", _SETTINGS, seat)
            for seat, port in zip(seats, ports, strict=False)
        ]
        self.clients = _on_loopback(ports[:size])


@contextmanager
def own_cluster(topology: Topology, keep: bool) -> Iterator[tuple[Cluster, Supervisor]]:
    """Running. The caller tends the supervisor, which starts again a broker that ends. `keep` is of their data."""
    folder, logs = topology.home / "brokers", topology.home / "logs"
    logs.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(_lock(topology)).acquire(timeout=1)
    except Timeout:
        cause = f"the brokers of {topology.file} are in use. To share them, start waves quickview brokers first."
        raise WavesError(cause) from None
    with lock:
        await_leftovers(logs)
        folder = folder if keep else folder.with_name("brokers-of-a-run")
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)
        cluster = Cluster(folder, topology.own_brokers, logs)
        log.info(
            "Starting %d Kafka broker%s; logs are in %s", len(cluster.brokers), "s" * (len(cluster.brokers) > 1), logs
        )
        try:
            with Supervisor() as supervisor:
                try:
                    supervisor.start(cluster.brokers)
                    yield cluster, supervisor
                finally:
                    # The last brokers to stop in order would wait for a quorum that is gone. Kafka recovers its logs.
                    for broker in cluster.brokers:
                        broker.kill()
        finally:
            if not keep:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def offering(topology: Topology) -> Iterator[None]:
    """Let `find_brokers` find the cluster that this process keeps."""
    with FileLock(_offer(topology)):
        yield


def find_brokers(topology: Topology) -> KafkaClients | None:
    """Those that the topology names, or those of its running `waves quickview brokers`."""
    if topology.kafka:
        clients = KafkaClients(kafka_options(topology.file, "kafka", topology.kafka))
        clients.check_kafka("[kafka]")
        return clients
    recorded = _recorded(topology.home / "brokers") if is_locked(_offer(topology)) else None
    return _on_loopback(recorded[1]) if recorded else None


def require_brokers(topology: Topology) -> KafkaClients:
    if clients := find_brokers(topology):
        return clients
    raise WavesError(f"no broker is running for {topology.file}. Start waves quickview brokers, or fill in [kafka].")


def _on_loopback(ports: list[int]) -> KafkaClients:
    return KafkaClients({"bootstrap_servers": [f"{LOOPBACK}:{port}" for port in ports]})


def _recorded(folder: Path) -> tuple[str, list[int]] | None:
    try:
        record = json.loads((folder / "cluster.json").read_bytes())
        if record["version"] == _VERSION:
            return str(record["id"]), [int(port) for port in record["ports"]]
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        pass
    raise WavesError(f"{folder} is damaged, or from a later WAVES. Delete it, with the passes in it.")


def _lock(topology: Topology) -> Path:
    return topology.home / "brokers.lock"


def _offer(topology: Topology) -> Path:
    return topology.home / "brokers-ready.lock"
