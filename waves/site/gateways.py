"""The keys of `[live.http]` and `[live.mqtt]`. Paths start at the site's folder."""

import ipaddress
import re
import ssl
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from waves.errors import InputError
from waves.site.values import Name, Names, Port, Table

HTTP_TOKEN = "WAVES_HTTP_TOKEN"
MQTT_PASSWORD = "WAVES_MQTT_PASSWORD"
_MQTT_URL = re.compile(r"mqtts?://([\w-]{1,63}(\.[\w-]{1,63})*|\[[0-9A-Fa-f:.]+\])(?::(?P<port>\d{1,5}))?/?", re.ASCII)
_TOPIC = re.compile(r"((\+|[^/+#\0]*)/)*(\+|#|[^/+#\0]*)")


def ip_of(host: str) -> str:
    return str(ipaddress.ip_address("127.0.0.1" if host == "localhost" else host))


def _refuse_secrets(table: Any, variable: str) -> Any:
    """It must come first, since the message for any other mistake may quote the value."""
    keys, address = (table, table.get("url", "")) if isinstance(table, dict) else ((), table)
    if any(re.search("(?i)pass|pwd|secret|token", key) for key in keys) or (
        isinstance(address, str) and "@" in address
    ):
        raise ValueError(f"a secret does not belong in site.toml. Put it in the environment variable {variable}")
    return table


def _as_host(host: str) -> str:
    try:
        return ip_of(host)
    except ValueError:
        raise ValueError('write one of the IP addresses of this machine, or "0.0.0.0" for all') from None


Host = Annotated[str, AfterValidator(_as_host)]


class Certified(Table):
    cert_file: str | None = None
    key_file: str | None = None

    def certify(self, context: ssl.SSLContext, folder: Path, table: str) -> ssl.SSLContext:
        try:
            if self.cert_file:
                # Given no password at all, OpenSSL would ask the terminal for one.
                context.load_cert_chain(folder / self.cert_file, folder / self.key_file if self.key_file else None, "")
        except OSError:
            remedy = "They must be readable, match, and be in PEM format, with no password on the key."
            raise InputError(f"{table}.cert_file and its key cannot be used. {remedy}", folder / "site.toml") from None
        return context

    @model_validator(mode="after")
    def _has_a_certificate_for_its_key(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file. Add it")
        return self


class Listener(Certified):
    host: Host = "127.0.0.1"
    port: Port | None = None

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback


class Http(Listener):
    @model_validator(mode="before")
    @classmethod
    def _holds_no_secret(cls, table: Any) -> Any:
        return _refuse_secrets(table, HTTP_TOKEN)


class Mqtt(Certified):
    url: str
    topics: Annotated[Names, Field(min_length=1)]
    user: Name | None = None
    ca_file: str | None = None
    client_id: Name | None = None
    version: Literal["5", "3.1.1"] = "5"

    @property
    def uses_tls(self) -> bool:
        return self.url.startswith("mqtts:")

    @model_validator(mode="before")
    @classmethod
    def _holds_no_secret(cls, table: Any) -> Any:
        return _refuse_secrets(table, MQTT_PASSWORD)

    @field_validator("version", mode="before")
    @classmethod
    def _is_text(cls, version: Any) -> str:
        return str(version).removesuffix(".0")

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        if not (match := _MQTT_URL.fullmatch(url)) or not 0 < int(match["port"] or 1) < 65_536:
            raise ValueError('write it as "mqtt://host:1883", or with mqtts:// for TLS')
        return url

    @field_validator("topics")
    @classmethod
    def _are_filters(cls, topics: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(_TOPIC.fullmatch, topics)):
            raise ValueError('+ and # must each be a whole level, and # the last, as in "water/+/data" or "water/#"')
        return topics

    @model_validator(mode="after")
    def _uses_its_certificates(self) -> Self:
        if (self.ca_file or self.cert_file) and not self.uses_tls:
            raise ValueError("certificates are of no use without TLS. Begin url with mqtts://")
        return self
