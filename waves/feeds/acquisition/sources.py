"""What a source is, and the one spelling of its address."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx

from waves.errors import InputError
from waves.feeds.language.statements import Options, SourceKind

_LONGEST_ADDRESS = 4_096
_SECRET_PARAMETER = re.compile(
    r"(?i)([?&;](?:[\w-]*(?:key|token|secret|password|passwd|pwd|signature|auth)|pass|sig|appid)=)[^&;#]+"
)


@dataclass(frozen=True)
class SourceSpec:
    key: str
    kind: SourceKind
    address: str
    options: Options = ()
    is_trusted: bool = False
    """Whether whoever defined it may read this machine's files and reach its network."""

    @property
    def is_web(self) -> bool:
        return self.kind != "sql" and self.address.lower().startswith(("http://", "https://"))

    @property
    def host(self) -> str | None:
        try:
            return web_url(self.address).host
        except InputError:
            return None


def source_key(address: str, base: Path) -> str:
    """A normalised URL or an absolute path. Other addresses, such as a database server's, stay as they are."""
    address = re.sub(r"(?i)^feed:(?://|(?=https?:))", lambda found: "http://" * ("/" in found[0]), address.strip())
    if not address or len(address) > _LONGEST_ADDRESS or re.search(r"[\x00-\x1f]", address):
        raise InputError(f"an address is a URL or a path, on one line of at most {_LONGEST_ADDRESS:,} characters.")
    if re.match(r"(?i)https?:", address):
        url = web_url(address)
        return str(url.copy_with(raw_path=url.raw_path, fragment=None))
    if address.lower().startswith("file:"):
        return _absolute(url2pathname(urlsplit(address).path), base)
    if database := re.fullmatch(r"(sqlite(?:\+\w+)?:///)(?!file:|:memory:)(.+)", address):
        return database[1] + _absolute(database[2], base)
    return address if re.match(r"[A-Za-z][\w+.-]+://|waves:", address) else _absolute(address, base)


def web_url(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
        if url.scheme in ("http", "https") and url.host and 0 < (80 if url.port is None else url.port) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError(f'"{without_secrets(address)}" is not a web address. Write it as https://example.org/feed.xml.')


def without_secrets(address: str) -> str:
    """A web address with a user and no password has a token in the user's place."""
    address = re.sub(r"(://[^/:@]*:)[^/]*@", r"\1***@", re.sub(r"(?i)(https?://)[^/:@?#\s]+@", r"\1***@", address))
    return _SECRET_PARAMETER.sub(r"\1***", address)


def _absolute(path: str, base: Path) -> str:
    # Links are not followed: one that is moved to each new snapshot stays one source.
    return os.path.normpath(base.absolute() / os.path.expanduser(path))  # noqa: PTH111
