"""Accounts, tokens and the audit log, as the console shows them."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from waves.access.accounts import Account
from waves.access.audit import list_changes
from waves.access.rights import Person
from waves.access.tokens import Token
from waves.site import Site
from waves.timeline import Instant


class Rights(BaseModel):
    name: str
    role: str
    customers: bool = Field(description="Whether it sees customers' data.")

    @classmethod
    def of_person(cls, person: Person) -> Self:
        return cls(name=person.name, role=person.role, customers=person.sees_customers)


class AccountRow(Rights):
    created_at: datetime
    signed_in_at: datetime | None


class TokenRow(BaseModel):
    id: int
    account: str
    label: str
    role: str
    customers: bool
    created_at: datetime
    expires_at: datetime | None
    used_at: datetime | None = Field(description="To within an hour.")


class IssuedToken(TokenRow):
    token: str = Field(description="Shown only here.")


class ChangeRow(BaseModel):
    id: int
    made_at: datetime
    author: str
    via: str = Field(description='"session", "token N", "local" or "command".')
    address: str | None
    action: str
    subject: str | None
    detail: str | None = Field(description="The fields that were sent, as JSON cut at 2,000 characters.")
    is_hidden: bool = Field(description="The subject and the detail are left out, as they may name a customer.")


class AuditPage(BaseModel):
    changes: list[ChangeRow]
    before: int | None = Field(description="Pass it back for the earlier changes, if there are any.")


def account_row(site: Site, account: Account) -> AccountRow:
    return AccountRow(**dict(Rights.of_person(account.person)), **_local(site, account, "created_at", "signed_in_at"))


def token_row(site: Site, token: Token) -> TokenRow:
    times = _local(site, token, "created_at", "expires_at", "used_at")
    return TokenRow.model_validate(vars(token) | times | {"customers": token.sees_customers})


def audit_page(site: Site, reader: Person, count: int, before: int | None, author: str | None) -> AuditPage:
    rows = []
    for id, change in list_changes(site, count + 1, before, author).items():
        is_hidden = bool(change.is_personal and not reader.sees_customers and (change.subject or change.detail))
        told = vars(change) | _local(site, change, "made_at") | ({"subject": None, "detail": None} if is_hidden else {})
        rows.append(ChangeRow.model_validate(told | {"id": id, "is_hidden": is_hidden}))
    return AuditPage(changes=rows[:count], before=rows[count - 1].id if rows[count:] else None)


def _local(site: Site, record: object, *names: str) -> dict[str, Any]:
    instants: dict[str, Instant | None] = {name: getattr(record, name) for name in names}
    return {name: at and site.calendar.local(at).replace(microsecond=0) for name, at in instants.items()}
