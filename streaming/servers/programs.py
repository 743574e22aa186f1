"""The commands of WAVES that `waves up` runs, and how each shows that it is alive."""

import json
import socket
import sys

from redis import RedisError

from streaming.connections import Connections
from streaming.gateways.address import http_port
from streaming.servers.addresses import log_file
from streaming.servers.handover import Handover
from streaming.servers.ports import LOOPBACK, reachable, reply
from streaming.servers.service import Service
from waves.care.feeds import feeds_database
from waves.files import is_locked
from waves.site import Site


class Command(Service):
    start_s = 900.0
    """It may have to wait for a morning run, or to fill the triplestore."""
    misses = 10

    def __init__(self, name: str, log_name: str, site: Site, command: str, *options: str) -> None:
        super().__init__(name, log_file(site, log_name))
        self._arguments = [command, str(site.folder), *options]

    def prepare(self) -> list[str]:
        return [sys.executable, "-P", "-m", "waves", *self._arguments]


class TriplestoreOwner(Command):
    def __init__(self, site: Site) -> None:
        super().__init__("The triplestore's owner", "serve", site, "serve")
        self._record = site.var / "owner.json"

    @property
    def url(self) -> str | None:
        """Not through `find_owner`, which waits for any command that is publishing."""
        try:
            return str(json.loads(self._record.read_bytes())["url"])
        except (OSError, ValueError):
            return None

    def answers(self) -> bool:
        url = self.url
        return url is not None and speaks_http(int(url.rpartition(":")[2]))


class FeedsRunner(Command):
    meanwhile = "Feeds are not polled until it runs."

    def __init__(self, site: Site) -> None:
        super().__init__("The feeds' runner", "feeds", site, "feeds")
        self._arguments = ["feeds", "run", "--site", str(site.folder)]
        self._site = site

    @property
    def is_wanted(self) -> bool:
        """Once the site has feeds, and nothing else runs them."""
        return feeds_database(self._site).exists() and not is_locked(self._site.feeds_state / "runner.lock")


class _HandedSettings(Command):
    def __init__(self, name: str, log_name: str, handover: Handover, command: str) -> None:
        super().__init__(name, log_name, handover.site, command)
        self._handover = handover

    def prepare(self) -> list[str]:
        self._handover.write()
        return super().prepare()

    def environment(self) -> dict[str, str]:
        return super().environment() | self._handover.environment


class LiveWorker(_HandedSettings):
    def __init__(self, handover: Handover, number: int, connections: Connections) -> None:
        super().__init__(f"Worker {number}", f"live-{number}", handover, "live")
        self._roll = connections.names.key("workers")
        self._redis = connections.redis(socket_timeout=0.5)
        self._signed: object = None

    def answers(self) -> bool:
        """A worker signs a roll in Redis several times a second. While Redis is away, it is taken to be well."""
        try:
            before, self._signed = self._signed, self._redis.zscore(self._roll, f"{socket.gethostname()}/{self.pid}")
        except RedisError:
            return True
        return self._signed not in (None, before)


class Gateway(_HandedSettings):
    meanwhile = "Readings by HTTP are refused until it runs."

    def __init__(self, handover: Handover) -> None:
        super().__init__("The gateway", "gateway", handover, "gateway")
        self._site = handover.site

    def prepare(self) -> list[str]:
        """It must be looked for where the settings that it is handed put it."""
        command = super().prepare()
        self._site = self._handover.site
        self._port = http_port(self._site)
        return command

    def answers(self) -> bool:
        http = self._site.settings.live.http
        return speaks_http(self._port, reachable(http.host), bool(http.cert_file))


def speaks_http(port: int, host: str = LOOPBACK, tls: bool = False, path: str = "/healthz") -> bool:
    """Any status will do: a program that can say what is wrong is not mended by a restart."""
    return reply(port, f"GET {path} HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\n\r\n".encode(), 5, host, tls) == b"HTTP/"
