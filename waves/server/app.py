"""Puts the routes together, behind the checks that every request must pass."""

import re

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waves.server import api, pages, private
from waves.server.failures import FAILURES, Failure, explain
from waves.server.public import public_routes
from waves.server.routes import routers_of
from waves.server.screen import STATIC
from waves.server.state import Served

# Any port, since a tunnel may bring the server to another.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.I)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def create_app(served: Served) -> FastAPI:
    # FastAPI's own pages load their scripts from the internet.
    app = FastAPI(title="WAVES", version="1", docs_url=None, redoc_url=None, openapi_url=None)
    app.state.served = served
    app.include_router(public_routes())
    app.include_router(private.router)
    for router in routers_of(api):
        app.include_router(router, prefix="/api", responses={"4XX": {"model": Failure}})
    for router in routers_of(pages):
        app.include_router(router, default_response_class=HTMLResponse, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(_ThisMachineOnly)
    for kind in FAILURES:
        app.add_exception_handler(kind, explain)
    return app


class _ThisMachineOnly:
    """A page from elsewhere can make a browser call loopback, and read the answer if it points its own name here."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, app = Headers(scope=scope), self._app
        host = headers.get("host", "")
        is_embedded = headers.get("sec-fetch-site") == "cross-site" and headers.get("sec-fetch-dest") != "document"
        if not _LOOPBACK.fullmatch(host):
            app = PlainTextResponse("this server answers only as localhost or 127.0.0.1.\n", 421)
        elif is_embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
            app = PlainTextResponse("pages of other sites may not call this server.\n", 403)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)
