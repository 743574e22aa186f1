"""Reads who is behind a request: a token, a session's cookie, or a user of this machine on a site with no accounts."""

import base64
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address

from fastapi import Request, Response

from waves.access.accounts import has_accounts, open_accounts
from waves.access.rights import Person
from waves.access.sessions import LIFETIME, person_of_session
from waves.access.tokens import holder_of_token
from waves.author import author
from waves.digests import digest
from waves.server.state import Hosted
from waves.site import Site
from waves.site.console import THIS_MACHINE
from waves.timeline import SECOND


@dataclass(frozen=True)
class Visitor:
    person: Person
    via: str
    """`session`, `token N` or `local`."""
    session: str | None = field(default=None, repr=False)


def identify(request: Request) -> Visitor | None:
    """Nothing is cached, so a change to an account holds from the next request."""
    site = _served(request).site
    if not (site.var / "accounts.sqlite").exists():
        return _local(request)
    with open_accounts(site) as accounts:
        if (token := _token(request)) and (held := holder_of_token(accounts, token)):
            return Visitor(held[0], f"token {held[1]}")
        if (session := request.cookies.get(cookie_name(site))) and (person := person_of_session(accounts, session)):
            return Visitor(person, "session", session)
        return _local(request) if accounts.are_none() else None


def is_shut(request: Request) -> bool:
    """Nobody can sign in, and nobody is let in without."""
    return _local(request) is None and not has_accounts(_served(request).site)


def address_of(request: Request) -> str:
    """A proxy on this machine is believed about its client, whom it names last."""
    peer = request.client.host if request.client else "unknown"
    if peer in THIS_MACHINE and _served(request).console.url:
        with suppress(ValueError):
            named = ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2]
            return str(ip_address(named.strip().partition("%")[0]))
    return peer


def cookie_name(site: Site) -> str:
    """Cookies ignore ports, so two sites on one machine would overwrite each other's."""
    return f"waves_{digest(bytes(site.folder))[:10]}"


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    """An empty value removes it. Lax, not strict, so that a link in a mail opens signed in."""
    is_secure = request.scope["scheme"] == "https" or (_served(request).console.url or "").startswith("https:")
    seconds = LIFETIME // SECOND if value else 0
    response.set_cookie(name, value, seconds, secure=is_secure, httponly=True, samesite="lax")


def _local(request: Request) -> Visitor | None:
    served = _served(request)
    is_relayed = "x-forwarded-for" in request.headers or "forwarded" in request.headers
    if is_relayed or served.console.is_public or served.site.settings.console.is_public:
        return None
    return Visitor(Person(author(), "admin"), "local")


def _token(request: Request) -> str | None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(given).partition(b":")[2].decode()
    return given.strip() if scheme.lower() == "bearer" else None


def _served(request: Request) -> Hosted:
    served: Hosted = request.app.state.served
    return served
