"""From a password to a session."""

import logging

from fastapi import Request, Response

from waves.access.accounts import open_accounts
from waves.access.passwords import matches
from waves.access.sessions import end_session, start_session
from waves.server.state import Hosted
from waves.server.visitors import address_of, cookie_name, set_cookie

log = logging.getLogger(__name__)


def proven_hash(request: Request, served: Hosted, name: str, password: str) -> str | None:
    """The account's hash, if that is its password. Raises TooManyAttempts."""
    with open_accounts(served.site) as accounts:
        stored = accounts.password_hash(name)
    address = address_of(request)
    if served.attempts.attempt(name, address, lambda: matches(password, stored)):
        return stored
    # An unknown name may be a password typed in the wrong field.
    log.warning("Wrong password from %s for %s", address, repr(name) if stored else "an unknown name")
    return None


def open_session(request: Request, response: Response, served: Hosted, name: str, password_hash: str) -> None:
    """It takes the place of the one that the browser had."""
    cookie = cookie_name(served.site)
    with open_accounts(served.site) as accounts:
        end_session(accounts, request.cookies.get(cookie, ""))
        set_cookie(request, response, cookie, start_session(accounts, name, password_hash) or "")
