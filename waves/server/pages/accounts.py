"""One's own account, and the admin's pages."""

from typing import Any

from fastapi import APIRouter, Response

from waves.access.accounts import open_accounts
from waves.access.passwords import SHORTEST
from waves.access.rights import ROLES
from waves.console.accounts import account_row, audit_page
from waves.server.api.accounts import Author, Before, Name, list_accounts
from waves.server.api.tokens import list_tokens
from waves.server.guard import Admin, Viewer
from waves.server.screen import Screen
from waves.server.state import Host
from waves.timeline import instant

router = APIRouter()

_SHARED: dict[str, Any] = {"shortest": SHORTEST, "roles": list(ROLES), "instant": instant}
_A_PAGE = 50


@router.get("/account")
def own_account(screen: Screen, served: Host, person: Viewer) -> Response:
    is_local = screen.request.scope["visitor"].via == "local"
    tokens = [] if is_local else list_tokens(served, person)
    return screen.render("account.html", is_local=is_local, tokens=tokens, **_SHARED)


@router.get("/accounts")
def all_accounts(screen: Screen, served: Host, person: Admin) -> Response:
    return screen.render("accounts.html", accounts=list_accounts(served, person), **_SHARED)


@router.get("/accounts/{name}")
def one_account(name: Name, screen: Screen, served: Host, person: Admin) -> Response:
    with open_accounts(served.site) as accounts:
        account = account_row(served.site, accounts.get(name))
    tokens = [token for token in list_tokens(served, person, everyone=True) if token.account == account.name]
    return screen.render("account_rights.html", account=account, tokens=tokens, **_SHARED)


@router.get("/audit")
def audit(screen: Screen, served: Host, person: Admin, before: Before = None, author: Author = None) -> Response:
    page = audit_page(served.site, person, _A_PAGE, before, author)
    return screen.render("audit.html", page=page, author=author or "", **_SHARED)
