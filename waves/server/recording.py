"""Enters each change made through the API in the audit log, so that no route has to think of it."""

import json
import logging
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from waves.access.audit import Change, detail_of, record
from waves.errors import WavesError
from waves.server.guard import READING
from waves.server.state import Host
from waves.server.visitors import Visitor, address_of

log = logging.getLogger(__name__)

ONLY_READS = {"x-read-only": True}
"""The `openapi_extra` of a POST that changes nothing."""

_IMPERSONAL = {"accounts", "tokens"}


async def recorded(request: Request, served: Host) -> AsyncIterator[None]:
    """A refusal is raised at the `yield`, and so leaves no entry."""
    yield
    route = request.scope["route"]
    if request.method in READING or ONLY_READS.items() <= (route.openapi_extra or {}).items():
        return
    visitor: Visitor = request.scope["visitor"]
    change = Change(
        visitor.person.name,
        visitor.via,
        address_of(request),
        f"{request.method} {route.path_format}",
        ", ".join(map(str, request.path_params.values())) or None,
        detail_of(await _fields(request) if route.body_field else {}),
        # Only someone who sees customers can have named one.
        is_personal=visitor.person.sees_customers and not _IMPERSONAL & set(route.tags),
    )
    try:
        await run_in_threadpool(record, served.site, change)
    except (WavesError, OSError) as error:
        # The change is made. To call it a failure would have it made twice.
        log.error("%s by %s is not in the audit log: %s", change.action, change.author, error)


async def _fields(request: Request) -> dict[str, object]:
    """Those that the route knows: any other may be a misspelt password."""
    known = getattr(request.scope["route"].body_field.field_info.annotation, "model_fields", {})
    names = {field.alias or name for name, field in known.items()}
    with suppress(ValueError):
        if isinstance(sent := json.loads(await request.body()), dict):
            return {name: value for name, value in sent.items() if name in names or not known}
    return {}
