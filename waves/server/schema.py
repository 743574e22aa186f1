"""The OpenAPI document, with the right that each operation needs."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute

from waves.access.rights import Right
from waves.server.guard import rights_needed
from waves.server.visitors import cookie_name

_ABOUT = (
    "All that the console shows and does. `x-right` on an operation names the right that it needs. "
    "Customers' data also needs the right `customers`. A site with no accounts needs no credentials."
)


def schema_of(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        schema = get_openapi(title=app.title, version=app.version, description=_ABOUT, routes=app.routes)
        schemes = _schemes(cookie_name(app.state.served.site))
        schema.setdefault("components", {})["securitySchemes"] = schemes
        for route in app.routes:
            if isinstance(route, APIRoute) and route.include_in_schema and (right := _strongest(route)):
                for method in route.methods:
                    operation = schema["paths"][route.path_format][method.lower()]
                    operation["x-right"] = right.value
                    operation.setdefault("security", [{name: []} for name in schemes])
        app.openapi_schema = schema
    return app.openapi_schema


def operation_id(route: APIRoute) -> str:
    """Generated clients name their methods by it."""
    return f"{route.endpoint.__module__.rpartition('.')[2]}_{route.name.strip('_')}"


def _strongest(route: APIRoute) -> Right | None:
    return max(rights_needed(route.dependant), key=list(Right).index, default=None)


def _schemes(cookie: str) -> dict[str, dict[str, str]]:
    return {
        "token": {
            "type": "http",
            "scheme": "bearer",
            "description": "An API token, from /account or `waves token add`.",
        },
        "basic": {"type": "http", "scheme": "basic", "description": "Any name, with an API token as the password."},
        "session": {
            "type": "apiKey",
            "in": "cookie",
            "name": cookie,
            "description": "Set by /sign-in. A change also needs the page's token in the header X-CSRF-Token.",
        },
    }
