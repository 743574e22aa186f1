"""Puts the routes together, behind the checks that every request must pass."""

from fastapi import Depends, FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from waves.server import alone, api, pages, private
from waves.server.failures import FAILURES, Failure, explain
from waves.server.gate import Gate
from waves.server.public import public_routes
from waves.server.recording import recorded
from waves.server.routes import routers_of
from waves.server.schema import operation_id
from waves.server.screen import STATIC
from waves.server.state import Hosted
from waves.server.timing import Timing


def create_app(served: Hosted) -> FastAPI:
    # FastAPI's own pages load their scripts from the internet.
    app = FastAPI(
        title="WAVES",
        version="1",
        docs_url=None,
        redoc_url=None,
        openapi_url=None,
        generate_unique_id_function=operation_id,
    )
    app.state.served = served
    has_network = served.site.has_network
    for router in (public_routes(), private.router) if has_network else (alone.router,):
        app.include_router(router)
    for router in routers_of(api, has_network):
        app.include_router(
            router,
            prefix="/api",
            dependencies=[Depends(recorded, scope="function")],
            responses={"4XX": {"model": Failure, "description": "Refused, with the cause"}},
        )
    for router in routers_of(pages, has_network):
        app.include_router(router, default_response_class=HTMLResponse, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(Gate, served.console)
    app.add_middleware(Timing, metrics=served.requests)
    for kind in FAILURES:
        app.add_exception_handler(kind, explain)
    return app
