"""One's own account, and for an admin all of them and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from waves.access.accounts import NAME, Conflict, open_accounts
from waves.access.passwords import LONGEST, SHORTEST, hash_password
from waves.access.rights import Person, Role
from waves.access.sessions import end_session
from waves.console.accounts import AccountRow, AuditPage, Rights, account_row, audit_page
from waves.server.guard import BY_SESSION, Admin, Session, Viewer
from waves.server.protocol import Refused
from waves.server.signing import open_session, proven_hash
from waves.server.state import Host
from waves.server.visitors import cookie_name, set_cookie

router = APIRouter(tags=["accounts"])

Name = Annotated[str, Path(max_length=64)]
Password = Annotated[str, Field(min_length=SHORTEST, max_length=LONGEST)]
Before = Annotated[int | None, Query(ge=1, le=10**15, description="Only changes with a lower id.")]
Author = Annotated[str | None, Query(max_length=200)]


class _Sent(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewPassword(_Sent):
    password: Password


class PasswordChange(NewPassword):
    current_password: str = Field(max_length=LONGEST)


class NewAccount(NewPassword):
    name: str = Field(max_length=64, json_schema_extra={"pattern": NAME}, examples=["crew-north"])
    role: Role = "viewer"
    customers: bool = False


class RightsChange(_Sent):
    role: Role | None = None
    customers: bool | None = None


@router.get("/account")
def whoami(person: Viewer) -> Rights:
    """Who is asking, and with which rights."""
    return Rights.of_person(person)


@router.put("/account/password", status_code=204, openapi_extra=BY_SESSION)
def change_password(
    change: PasswordChange, request: Request, response: Response, served: Host, person: Viewer, _: Session
) -> None:
    """Change one's own password, which ends one's other sessions."""
    if not proven_hash(request, served, person.name, change.current_password):
        raise Refused(403, "the current password is wrong.")
    password_hash = hash_password(change.password)
    with open_accounts(served.site) as accounts:
        accounts.set_password(person.name, password_hash)
    open_session(request, response, served, person.name, password_hash)


@router.delete("/session", status_code=204, openapi_extra=BY_SESSION)
def sign_out(request: Request, response: Response, served: Host, _: Viewer, session: Session) -> None:
    """Sign out."""
    with open_accounts(served.site) as accounts:
        end_session(accounts, session)
    set_cookie(request, response, cookie_name(served.site), "")


@router.get("/accounts")
def list_accounts(served: Host, _: Admin) -> list[AccountRow]:
    """List the accounts."""
    with open_accounts(served.site) as accounts:
        return [account_row(served.site, account) for account in accounts.all()]


@router.post("/accounts", status_code=201)
def add_account(new: NewAccount, served: Host, _: Admin) -> AccountRow:
    """Add an account. From the first one on, everyone signs in."""
    with open_accounts(served.site) as accounts:
        accounts.check_new(new.name)
        if new.role != "admin" and accounts.are_none():
            raise Conflict("the first account must be an admin, who can then add the others.")
        added = accounts.add(Person(new.name, new.role, new.customers), hash_password(new.password))
    return account_row(served.site, added)


@router.patch("/accounts/{name}")
def change_rights(name: Name, change: RightsChange, served: Host, _: Admin) -> AccountRow:
    """Change an account's rights, with effect from its next request."""
    with open_accounts(served.site) as accounts:
        return account_row(served.site, accounts.set_rights(name, change.role, change.customers))


@router.put("/accounts/{name}/password", status_code=204)
def set_password(name: Name, new: NewPassword, served: Host, _: Admin) -> None:
    """Set an account's password, which ends its sessions."""
    with open_accounts(served.site) as accounts:
        accounts.set_password(accounts.get(name).person.name, hash_password(new.password))


@router.delete("/accounts/{name}", status_code=204)
def remove_account(name: Name, served: Host, _: Admin) -> None:
    """Remove an account, with its sessions and tokens."""
    with open_accounts(served.site) as accounts:
        accounts.remove(name)


@router.get("/audit")
def audit(
    served: Host,
    person: Admin,
    before: Before = None,
    author: Author = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> AuditPage:
    """List who changed what, the latest first."""
    return audit_page(served.site, person, limit, before, author)
