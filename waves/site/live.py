"""The keys of `[live]` in `site.toml`. Secrets are not among them: they come from the environment."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from waves.site.gateways import Certified, Http, Mqtt
from waves.site.values import Duration, Name, Names, Port, Switch, Table
from waves.timeline import DAY, MINUTE

_HOST = r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])"
_SECRET_KEY = re.compile(r"pass|pwd|secret|token|jaas", re.IGNORECASE)


class Server(Certified):
    """One that runs already. Paths start at the site's folder."""

    user: Name | None = None
    ca_file: str | None = None

    password_variable: ClassVar[str]
    key_password_variable: ClassVar[str]
    _address_key: ClassVar[str]

    @model_validator(mode="before")
    @classmethod
    def _holds_no_secret(cls, table: Any) -> Any:
        """Comes first, since the message for any other mistake may quote the value."""
        if not isinstance(table, dict | cls):
            table = {cls._address_key: table}
        if isinstance(table, dict) and _has_secret(table):
            raise ValueError(
                f"a password does not belong in this file, nor an account in an address. Write user = ..., "
                f"and put the password in the environment variable {cls.password_variable}"
            )
        return table


def _has_secret(value: Any, key: str = "") -> bool:
    if _SECRET_KEY.search(key):
        return True
    if isinstance(value, dict):
        return any(_has_secret(each, name) for name, each in value.items())
    if isinstance(value, list | tuple):
        return any(_has_secret(each, key) for each in value)
    return key != "user" and not key.endswith("_file") and bool(re.search(r"@|password=", str(value)))


class Kafka(Server):
    servers: Annotated[Names, Field(min_length=1)]
    tls: Switch | None = None
    sasl: (
        Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], BeforeValidator(lambda name: str(name).upper())]
        | None
    ) = None

    password_variable = "WAVES_KAFKA_PASSWORD"
    key_password_variable = "WAVES_KAFKA_KEY_PASSWORD"
    _address_key = "servers"

    @property
    def uses_tls(self) -> bool:
        """A password travels in the clear only where `tls = false` says so."""
        return bool(self.sasl or self.ca_file or self.cert_file) if self.tls is None else self.tls

    @field_validator("servers")
    @classmethod
    def _are_addresses(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        servers = tuple(server.strip() for entry in entries for server in entry.split(","))
        if not all(_is_address(rf"{_HOST}:(\d{{1,5}})", server) for server in servers):
            raise ValueError('write each as "host:port", such as "kafka.example.org:9093"')
        return servers

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.sasl) != bool(self.user):
            raise ValueError('sasl and user go together, as in sasl = "SCRAM-SHA-512" and user = "waves"')
        if (self.ca_file or self.cert_file) and not self.uses_tls:
            raise ValueError("certificates are of no use with tls = false. Remove one or the other")
        return self


class Redis(Server):
    url: str

    password_variable = "WAVES_REDIS_PASSWORD"
    key_password_variable = "WAVES_REDIS_KEY_PASSWORD"
    _address_key = "url"

    @property
    def uses_tls(self) -> bool:
        return self.url.startswith("rediss:")

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        if not _is_address(rf"rediss?://{_HOST}(?::(\d{{1,5}}))?(?:/\d{{0,5}})?", url):
            raise ValueError('write it as "redis://host:6379/0", or with rediss:// for TLS')
        return url

    @model_validator(mode="after")
    def _uses_its_certificates(self) -> Self:
        if (self.ca_file or self.cert_file) and not self.uses_tls:
            raise ValueError("certificates are of no use without TLS. Begin url with rediss://")
        return self


def _is_address(pattern: str, text: str) -> bool:
    found = re.fullmatch(pattern, text, re.ASCII)
    return bool(found and 0 < int(found[1] or 1) < 65_536)


class Live(Table):
    """Without `kafka` or `redis`, `waves up` starts that server."""

    kafka: Kafka | None = None
    redis: Redis | None = None
    http: Http = Http()
    mqtt: Mqtt | None = None
    kafka_port: Port | None = None
    redis_port: Port | None = None
    prefix: str | None = None
    workers: Annotated[int, Field(ge=1, le=64)] = 1
    lateness: Duration = 15 * MINUTE
    retention: Duration = 14 * DAY

    @field_validator("prefix")
    @classmethod
    def _can_begin_a_topics_name(cls, prefix: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", prefix):
            raise ValueError('use up to 100 letters, digits, dots and dashes, as in "waves.north"')
        return prefix

    @field_validator("retention")
    @classmethod
    def _outlasts_an_outage(cls, retention: int) -> int:
        if retention < DAY:
            raise ValueError('must be at least "1d", or a short outage would lose readings')
        return retention

    @model_validator(mode="after")
    def _has_ports_only_for_its_own_servers(self) -> Self:
        for name, server, port in (("kafka", self.kafka, self.kafka_port), ("redis", self.redis, self.redis_port)):
            if server and port:
                raise ValueError(f"{name}_port is for the server that waves up starts. Remove it, or [live.{name}]")
        if self.kafka_port and self.kafka_port == self.redis_port:
            raise ValueError("kafka_port and redis_port are the same. Change one")
        return self
