"""The keys of `[console]` in `site.toml`: where `waves serve` listens, and the address that people know it by."""

import re
from urllib.parse import urlsplit

from pydantic import field_validator

from waves.site.gateways import Listener

THIS_MACHINE = ("127.0.0.1", "::1", "localhost")

_URL = re.compile(r"(https?)://([a-z0-9_.-]{1,253}|\[[0-9a-f:]+\])(?::(\d{1,5}))?/?", re.ASCII)


class Console(Listener):
    url: str | None = None

    @property
    def is_public(self) -> bool:
        """Whether it may be reached by others than the users of this machine."""
        return self.host not in THIS_MACHINE or (self.url is not None and self.url_host not in THIS_MACHINE)

    @property
    def url_host(self) -> str | None:
        return urlsplit(self.url or "").hostname

    @field_validator("url")
    @classmethod
    def _is_an_origin(cls, url: str) -> str:
        """Spelt as a browser spells it in `Origin`."""
        # The text is not repeated, since it may hold a password.
        if not (parts := _URL.fullmatch(url.lower())) or not 0 < int(parts[3] or 1) < 65_536:
            raise ValueError('write it as "https://host" or "https://host:8443", with no path and no password')
        scheme, host, port = parts.groups()
        is_implied = port is None or int(port) == {"http": 80, "https": 443}[scheme]
        return urlsplit(f"{scheme}://{host}" + ("" if is_implied else f":{int(port)}")).geturl()
