"""What `waves up` runs, and in which order."""

import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from streaming.connections import OUTAGES, Connections
from streaming.gateways.address import http_url
from streaming.servers.addresses import claim, log_file, servers_folder, settle_ports
from streaming.servers.airflow.configuration import USER, password_file
from streaming.servers.airflow.membership import Membership
from streaming.servers.broker import Broker
from streaming.servers.echo import Echo
from streaming.servers.handover import Handover
from streaming.servers.programs import FeedsRunner, Gateway, LiveWorker, TriplestoreOwner
from streaming.servers.redis_server import RedisServer
from streaming.servers.service import Service
from streaming.servers.supervisor import Supervisor
from streaming.topics import create_topics
from waves.access.accounts import check_accounts
from waves.access.address import console_url
from waves.care.airflow import dag_url
from waves.errors import WavesError
from waves.serving.owner import find_owner
from waves.site import Site

log = logging.getLogger(__name__)


class _Stopped(BaseException):
    pass


def run(site: Site, with_airflow: bool, on_ready: Callable[[], None]) -> None:
    """Until SIGINT, SIGTERM or SIGHUP. Each stage needs those above it, and is stopped before them."""
    check_accounts(site, site.settings.console)
    airflow = Membership(site) if with_airflow and not site.settings.airflow.url else None
    with (
        _until_signal() as signals,
        claim(site),
        Handover(site) as handover,
        airflow.joined() if airflow else nullcontext(),
        Supervisor() as supervisor,
    ):
        log.info("Starting the servers of %s. Ctrl-C stops them.", site.name)
        api_server, dag_processor, scheduler = airflow.stages() if airflow else ([], [], [])
        servers = _servers(site)
        connections = Connections.of(site)
        supervisor.start([*servers, *api_server])
        _prepare(connections)
        supervisor.start([*_owner(site), Gateway(handover), *dag_processor])
        workers = [LiveWorker(handover, number + 1, connections) for number in range(site.settings.live.workers)]
        echo = Echo(worker.log for worker in workers)
        supervisor.start([*workers, *scheduler])
        with airflow.scheduled(supervisor) if airflow else nullcontext():
            _tell_addresses(site, connections, airflow)
            on_ready()
            feeds: FeedsRunner | None = FeedsRunner(site)
            while not signals:
                if feeds and feeds.is_wanted:
                    supervisor.add(feeds)
                    feeds = None
                supervisor.tend()
                handover.look()
                echo.look()
                if airflow:
                    airflow.look(supervisor)


def _servers(site: Site) -> list[Service]:
    live = site.settings.live
    # Redis comes first so that, if it is not installed, that is told before Kafka is fetched.
    own = {"redis": (live.redis, live.redis_port, RedisServer), "kafka": (live.kafka, live.kafka_port, Broker)}
    ports = settle_ports(site, {name: port for name, (outside, port, _) in own.items() if outside is None})
    return [
        kind(servers_folder(site) / name, ports[name], log_file(site, name))
        for name, (_, _, kind) in own.items()
        if name in ports
    ]


def _prepare(connections: Connections) -> None:
    connections.check()
    try:
        create_topics(connections)
    except OUTAGES as error:
        raise WavesError(
            f"Kafka did not create the site's topics ({error}). Check its health, and try again."
        ) from None


def _owner(site: Site) -> list[Service]:
    if other := find_owner(site):
        log.info(
            "The site is already served, by process %d. That one is used, and left to whoever started it.", other.pid
        )
        return []
    return [TriplestoreOwner(site)]


def _tell_addresses(site: Site, connections: Connections, airflow: Membership | None) -> None:
    console = console_url(site)
    sign_in = f", as {USER}, with the password in {password_file(airflow.home)}" if airflow else ""
    places = {
        "Console": console,
        "Airflow": (page := dag_url(site)) and page + sign_in,
        "Kafka": f"{','.join(connections.kafka_options['bootstrap_servers'])}, topic {connections.names.sensors}",
        "HTTP": http_url(site),
        "Redis": connections.redis_url,
        "SPARQL": f"{console}/sparql",
        "Logs": log_file(site, "any").parent,
    }
    for name, place in places.items():
        if place:
            log.info("%-7s %s", name, place)


@contextmanager
def _until_signal() -> Iterator[list[int]]:
    """The first signal stops all in order. A Ctrl-C during that kills what is left."""
    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        if len(signals) == 1 or (len(signals) == 2 and number == signal.SIGINT):
            raise _Stopped

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield signals
    except _Stopped:
        log.info("Stopped.")
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
