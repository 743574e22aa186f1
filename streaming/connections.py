"""Opens clients to a site's Kafka and Redis."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kafka.errors import KafkaError
from redis import Redis, RedisError

from streaming.access import kafka_options, redis_options
from streaming.clients import KafkaClients
from streaming.diagnosis import check_redis
from streaming.names import Names
from streaming.servers.addresses import running_addresses
from streaming.servers.ports import LOOPBACK
from waves.errors import WavesError
from waves.site import Site
from waves.site.live import Live
from waves.timeline import DAY

OUTAGES = (KafkaError, RedisError)
"""What a client raises while its server is away."""
LARGEST_MESSAGE = 1_000_000
"""In bytes, headers apart. Any broker takes this much."""


class NotRunning(WavesError):
    """The site needs a server of `waves up`, which does not run."""


@dataclass(frozen=True)
class Connections(KafkaClients):
    names: Names
    kafka_options: dict[str, Any] = field(repr=False)
    redis_url: str
    redis_options: dict[str, Any] = field(default_factory=dict, repr=False)
    retention: int = Live().retention
    """How long Kafka keeps what sensors sent."""
    own_kafka: bool = False
    """Whether `waves up` started the broker."""

    @classmethod
    def of(cls, site: Site) -> "Connections":
        """To the servers that the settings name, and for the others to those of the running `waves up`."""
        live = site.settings.live
        own = [name for name, server in (("Kafka", live.kafka), ("Redis", live.redis)) if server is None]
        _, ports, prefix = running_addresses(site)
        names = Names.of(site)
        if prefix not in (None, names.prefix):
            raise WavesError(
                f"waves up runs under the prefix {prefix}, and site.toml now gives {names.prefix}. Restart waves up, "
                f'which moves the sensors\' topic to {names.sensors}, or set prefix = "{prefix}" under [live].'
            )
        if missing := [name for name in own if name.lower() not in ports]:
            tables = " and ".join(f"[live.{name.lower()}]" for name in missing)
            raise NotRunning(
                f"no {' or '.join(missing)} is running for {site.folder}. "
                f"Start waves up, or fill in {tables} in site.toml."
            )
        return cls(
            names,
            kafka_options(site.folder / "site.toml", "live.kafka", live.kafka)
            if live.kafka
            else {"bootstrap_servers": [f"{LOOPBACK}:{ports['kafka']}"]},
            live.redis.url if live.redis else f"redis://{LOOPBACK}:{ports['redis']}/0",
            redis_options(site, live.redis) if live.redis else {},
            min(live.retention, site.settings.customer_retention_days * DAY),
            own_kafka=live.kafka is None,
        )

    def check(self) -> None:
        """Raises WavesError, with cause and remedy, unless both servers answer and accept us."""
        self.check_kafka("[live.kafka]")
        with self.redis() as client:
            check_redis(client, self.redis_url, self.names.key("check"), self.names.key("*"))

    @contextmanager
    def explaining(self, remedy: str = "Try again.") -> Iterator[None]:
        """For a command that does not wait: a server that fails ends it, with one message."""
        try:
            yield
        except OUTAGES as error:
            self.check()
            raise WavesError(
                f"{'Redis' if isinstance(error, RedisError) else 'Kafka'} failed ({error}). {remedy}"
            ) from None

    def redis(self, **options: Any) -> Redis:
        defaults = {"socket_timeout": 10, "socket_connect_timeout": 2}
        return Redis.from_url(self.redis_url, **defaults | self.redis_options | options)
