"""Who may ask. Every route names the right that it needs by one of these dependencies."""

import hmac
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.dependencies.models import Dependant

from waves.access.rights import Person, Right
from waves.author import AUTHOR
from waves.server.protocol import Refused
from waves.server.visitors import Visitor, identify, is_shut

READING = ("GET", "HEAD")

_SHUT = "this console can be reached from other machines, and has no account. Make one with waves user add."


@dataclass(frozen=True)
class Needs:
    right: Right

    async def __call__(self, request: Request) -> Person:
        visitor = await visitor_of(request)
        if visitor is None:
            if await run_in_threadpool(is_shut, request):
                raise Refused(403, _SHUT)
            raise Refused(401, "sign in, or send an API token that is still valid.")
        if not visitor.person.may(self.right):
            raise Refused(403, f'this needs the right "{self.right}". Ask an admin.')
        is_proven = not visitor.session or is_proof(request.headers.get("x-csrf-token", ""), visitor.session)
        if not is_proven and request.method not in READING:
            raise Refused(403, "this page is out of date: its CSRF token is missing or wrong. Load it again.")
        AUTHOR.set(visitor.person.name)
        return visitor.person


Viewer = Annotated[Person, Depends(Needs(Right.VIEW))]
Operator = Annotated[Person, Depends(Needs(Right.OPERATE))]
Admin = Annotated[Person, Depends(Needs(Right.ADMINISTER))]


async def _session(request: Request, _: Viewer) -> str:
    if not (visitor := await visitor_of(request)) or not visitor.session:
        raise Refused(403, "only someone who has signed in with a password can do this.")
    return visitor.session


Session = Annotated[str, Depends(_session)]
"""For what a token must not do, such as to make another that would outlive it."""
BY_SESSION: dict[str, object] = {"security": [{"session": []}]}
"""The `openapi_extra` of a route that takes `Session`."""


def require_customers(person: Person, is_personal: bool) -> None:
    if is_personal and not person.may(Right.CUSTOMERS):
        raise Refused(403, f'this is about a customer\'s meter, and needs the right "{Right.CUSTOMERS}". Ask an admin.')


async def visitor_of(request: Request) -> Visitor | None:
    """Looked up once for each request."""
    if "visitor" not in request.scope:
        request.scope["visitor"] = await run_in_threadpool(identify, request)
    visitor: Visitor | None = request.scope["visitor"]
    return visitor


async def is_still_allowed(request: Request) -> bool:
    """For a response that lasts: False once its session or token has ended, or its rights have changed."""
    return await run_in_threadpool(identify, request) == await visitor_of(request)


def rights_needed(dependant: Dependant) -> set[Right]:
    own = {dependant.call.right} if isinstance(dependant.call, Needs) else set()
    return own.union(*map(rights_needed, dependant.dependencies))


def csrf_token(request: Request) -> str:
    visitor = request.scope.get("visitor")
    return proof_of(visitor.session) if visitor and visitor.session else ""


def proof_of(cookie: str) -> str:
    """What a page of ours can send back, and a page from elsewhere cannot work out."""
    return hmac.digest(cookie.encode(errors="replace"), b"csrf", "sha256").hex()


def is_proof(given: str, cookie: str | None) -> bool:
    return bool(cookie and hmac.compare_digest(given.encode(errors="replace"), proof_of(cookie).encode()))
