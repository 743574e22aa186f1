"""The console's address, for links in mail and feeds."""

import json
import os
import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address

from waves.files import replacing
from waves.site import Site
from waves.site.console import Console

_FORMAT = 1
_PORTS = range(18_000, 19_000)


def console_url(site: Site) -> str:
    """With no slash at its end: `url` under `[console]`, or where the server listens, or where it would."""
    console = site.settings.console
    if console.url:
        return console.url
    with suppress(OSError, ValueError, LookupError, TypeError):
        said = json.loads((site.var / "console.json").read_bytes())
        if said["format"] == _FORMAT:
            return str(said["url"])
    return direct_url(console, console.port or own_port(site))


def own_port(site: Site) -> int:
    """A site has a port of its own, so that its address outlasts a restart."""
    return _PORTS[zlib.crc32(os.fsencode(site.folder)) % len(_PORTS)]


def direct_url(console: Console, port: int) -> str:
    address = ip_address(console.host)
    host = socket.gethostname() if address.is_unspecified else f"[{address}]" if address.version == 6 else address
    return f"{'https' if console.cert_file else 'http'}://{host}:{port}"


@contextmanager
def announced(site: Site, url: str) -> Iterator[None]:
    file = site.var / "console.json"
    try:
        with replacing(file) as draft:
            draft.write_text(json.dumps({"format": _FORMAT, "url": url}))
        yield
    finally:
        file.unlink(missing_ok=True)
