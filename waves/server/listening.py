"""The server's sockets: the console's, and a plain one on loopback for the site's other commands."""

import errno
import logging
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from waves.access.accounts import check_accounts
from waves.access.address import direct_url, own_port
from waves.errors import WavesError
from waves.site import Site
from waves.site.console import THIS_MACHINE, Console

log = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Door:
    listener: socket.socket
    url: str
    tls: ssl.SSLContext | None = None


@contextmanager
def open_doors(site: Site, console: Console) -> Iterator[list[Door]]:
    """The console's is the first and the commands' the last. By default they are one."""
    check_accounts(site, console)
    tls = _tls(site, console)
    if console.host not in THIS_MACHINE and not tls and not (console.url or "").startswith("https:"):
        log.warning("Passwords travel in the clear. Set cert_file under [console], or put a TLS proxy in front.")
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(site, console))
        doors = [Door(listener, direct_url(console, listener.getsockname()[1]), tls)]
        if tls or console.host != _LOOPBACK or console.is_public:
            listener = stack.enter_context(_bind(_LOOPBACK, 0))
            doors.append(Door(listener, f"http://{_LOOPBACK}:{listener.getsockname()[1]}"))
        yield doors


def _listen(site: Site, console: Console) -> socket.socket:
    """If the site's own port is taken, any will do, unless a proxy expects it."""
    port = own_port(site) if console.port is None else console.port
    if console.port is None and not console.url:
        with suppress(OSError):
            return _bind(console.host, port)
        port = 0
    try:
        return _bind(console.host, port)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        option = "--host" if error.errno in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT) else "--port"
        raise WavesError(
            f"cannot listen on {console.host}, port {port}: {cause}. Choose another with {option}, or under [console]."
        ) from None


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server(
        (host, port), family=family, dualstack_ipv6=host == "::" and socket.has_dualstack_ipv6()
    )
    # Connections inherit it. Without it, each answer on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _tls(site: Site, console: Console) -> ssl.SSLContext | None:
    return (
        console.certify(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), site.folder, "console") if console.cert_file else None
    )
