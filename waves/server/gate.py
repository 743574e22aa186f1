"""The checks that every request passes before it is routed, and the headers that every answer gets."""

import re
import socket
from ipaddress import ip_address

from fastapi.responses import PlainTextResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waves.site.console import THIS_MACHINE, Console

BODY_BYTES = 1_000_000
UPLOAD_BYTES = 100_000_000

# Any port, since a tunnel may bring the server to another.
_HOST = re.compile(r"(?:([\w.-]+)|\[([0-9a-f:.]+)\])(?::\d+)?", re.ASCII)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


class Gate:
    """A page from elsewhere can make a browser call this server, and read the answer if it points its own name here."""

    def __init__(self, app: ASGIApp, console: Console) -> None:
        self._app = app
        self._console = console
        self._names = {*THIS_MACHINE, console.url_host or "localhost"}
        if console.host not in THIS_MACHINE:
            self._names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        # The store's routes read no body before they have seen the owner's token, and have a limit of their own.
        most = UPLOAD_BYTES if scope["path"].startswith("/api/lake/files/") else BODY_BYTES
        bounded = receive if scope["path"].startswith("/store/") else _bounded(receive, most)
        return await (self._refusal(scope) or self._app)(scope, bounded, send_with_headers)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._answers_to(host):
            names = "at its own addresses" if self._console.is_public else "as localhost or 127.0.0.1"
            return PlainTextResponse(f"this server answers only {names}. For a name, set url under [console].\n", 421)
        is_embedded = headers.get("sec-fetch-site") == "cross-site" and headers.get("sec-fetch-dest") != "document"
        if is_embedded or headers.get("origin") not in (None, f"{scope['scheme']}://{host}", self._console.url):
            return PlainTextResponse("pages of other sites may not call this server.\n", 403)
        return None

    def _answers_to(self, host: str) -> bool:
        if not (parts := _HOST.fullmatch(host)):
            return False
        name = parts[1] or parts[2]
        # Unlike a name, an IP address cannot be pointed at another machine.
        return name in self._names or (self._console.host not in THIS_MACHINE and _is_an_address(name))


def _is_an_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _bounded(receive: Receive, most: int) -> Receive:
    size = 0

    async def receive_within_bound() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most:
            # FastAPI turns any other error in reading a body into a 400.
            raise HTTPException(413, f"the request is over {most:,} bytes.")
        return message

    return receive_within_bound
