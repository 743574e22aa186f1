"""An HTTP transport that connects only where it may, and ends at a deadline however slowly the other side talks."""

import socket
import ssl
import time
from contextlib import ExitStack, suppress
from functools import cache
from threading import Timer
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

from waves.feeds.acquisition.guard import Reach, literal_address


class GuardedTransport(httpx.BaseTransport):
    """For one exchange and its redirects, which share `seconds`. Raises `Forbidden`, or one of httpx's errors."""

    def __init__(self, reach: Reach, seconds: float, tls: ssl.SSLContext | None = None) -> None:
        self._reach, self._tls = reach, tls or _system_tls()
        self._deadline = time.monotonic() + seconds
        self._open = ExitStack()

    @property
    def is_late(self) -> bool:
        """If so, a body that seemed to end may have been cut."""
        return time.monotonic() >= self._deadline

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if proxy := _proxy_for(request.url):
            if not self._reach.anywhere:
                self._resolve(request.url)
            return self._send(request, request.url, proxy)
        *others, last = self._resolve(request.url)
        for address in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return self._send(request, request.url.copy_with(host=address), connect_share=1 / 4)
        return self._send(request, request.url.copy_with(host=last))

    def close(self) -> None:
        self._open.close()

    def _resolve(self, url: httpx.URL) -> list[str]:
        try:
            return self._reach.resolve(url.raw_host.decode(), url.port or 0)
        except (OSError, UnicodeError):
            raise httpx.ConnectError(f"the name {url.host} is not found") from None

    def _send(
        self, request: httpx.Request, url: httpx.URL, proxy: str | None = None, connect_share: float = 1
    ) -> httpx.Response:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise httpx.ConnectTimeout("timed out")
        extensions: dict[str, Any] = {
            "timeout": httpx.Timeout(left, connect=left * connect_share).as_dict(),
            "trace": self._watch,
        }
        if not proxy:
            extensions["sni_hostname"] = request.url.raw_host.decode()
        try:
            transport = self._open.enter_context(httpx.HTTPTransport(verify=self._tls, proxy=proxy))
        except (ImportError, ValueError, httpx.InvalidURL):
            raise httpx.ProxyError("the proxy that the environment names is not an HTTP proxy") from None
        return transport.handle_request(
            httpx.Request(request.method, url, headers=request.headers, stream=request.stream, extensions=extensions)
        )

    def _watch(self, event: str, details: dict[str, Any]) -> None:
        """httpx's timeouts are for each read, so a byte now and then would hold a connection for ever."""
        if event.endswith("connect_tcp.complete"):
            # A copy, since TLS takes the original over.
            connection = self._open.enter_context(details["return_value"].get_extra_info("socket").dup())
            timer = Timer(self._deadline - time.monotonic(), _cut, [connection])
            timer.daemon = True
            timer.start()
            self._open.callback(timer.join)
            self._open.callback(timer.cancel)


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _proxy_for(url: httpx.URL) -> str | None:
    proxies, address = getproxies(), literal_address(url.host)
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or (address and address.is_loopback) or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


@cache
def _system_tls() -> ssl.SSLContext:
    return ssl.create_default_context()
