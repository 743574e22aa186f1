"""The keys of `[[collect]]`: SFTP servers from which exports are fetched. Paths start at the site's folder."""

import base64
import hashlib
import re
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from waves.site.values import Duration, Name, Names, Port, Table, as_list
from waves.timeline import HOUR, MINUTE, SECOND

PASSWORD = "WAVES_SFTP_PASSWORD"
_HOST = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9A-Fa-f]*:[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*", re.ASCII)
_FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]{43}")
_PUBLIC_KEY = re.compile(
    r"((?:ssh|ecdsa)-[\w-]+) +(AAAA(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)(?!\S)"
)

PathText = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=1000)]


def read_host_key(text: str) -> tuple[str | None, str] | None:
    """The type, where it is given, and the fingerprint of a key as OpenSSH's tools and files show it."""
    if key := _PUBLIC_KEY.search(text):
        return key[1], "SHA256:" + base64.b64encode(hashlib.sha256(base64.b64decode(key[2])).digest()).decode()[:-1]
    fingerprint = _FINGERPRINT.search(text)
    return (None, fingerprint[0]) if fingerprint else None


class Collect(Table):
    host: Name
    port: Port = 22
    user: Name
    key_file: PathText | None = None
    password_variable: str = PASSWORD
    """It holds the account's password, or that of `key_file`."""
    host_key: tuple[str, ...] = ()
    known_hosts: PathText | None = None
    folder: PathText = "."
    pattern: Annotated[Names, Field(min_length=1)] = ("*",)
    max_mb: Annotated[float, Field(gt=0, le=1_000_000)] = 2000
    timeout: Duration = 10 * MINUTE

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"sftp://{self.user}@{host}:{self.port}/{self.folder.lstrip('/') if self.folder != '.' else ''}"

    @model_validator(mode="before")
    @classmethod
    def _holds_no_secret(cls, table: Any) -> Any:
        """Comes first, since the message for any other mistake may quote the value."""
        if not isinstance(table, dict):
            raise ValueError("write a table [[collect]] with host, user and folder")
        if any(re.search("(?i)pass|pwd|secret", key) for key in table.keys() - {"password_variable"}):
            raise ValueError(f"a password does not belong in site.toml. Put it in the environment variable {PASSWORD}")
        if "PRIVATE KEY" in str(table):
            raise ValueError("a private key does not belong in site.toml. Put it in a file, and name that in key_file")
        return table | {"host_key": as_list(table.get("host_key", ()))}

    @field_validator("host")
    @classmethod
    def _is_a_host(cls, host: str) -> str:
        if not _HOST.fullmatch(host := host.strip("[]")):
            raise ValueError(
                'write the name alone, as "sftp.example.org". The port and the user have keys of their own'
            )
        return host.lower()

    @field_validator("password_variable")
    @classmethod
    def _is_ours(cls, name: str) -> str:
        if not re.fullmatch(r"WAVES_SFTP_[A-Z0-9_]{1,60}", name):
            raise ValueError('name an environment variable that begins with WAVES_SFTP_, as "WAVES_SFTP_NORTH"')
        return name

    @field_validator("host_key")
    @classmethod
    def _are_keys(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(read_host_key, keys)):
            raise ValueError('write a fingerprint, "SHA256:…", or a public key, "ssh-ed25519 AAAA…"')
        return keys

    @field_validator("pattern")
    @classmethod
    def _stays_in_the_folder(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        if any(part in ("", ".", "..") or "**" in part for each in patterns for part in each.split("/")):
            raise ValueError('a pattern starts at folder, and has one * for each level, as "*.csv" or "*/*.csv"')
        return patterns

    @model_validator(mode="after")
    def _has_time(self) -> Self:
        if not SECOND <= self.timeout <= 6 * HOUR:
            raise ValueError('timeout lies between "1s" and "6h"')
        return self
