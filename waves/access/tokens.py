"""API tokens: what a program holds in place of a password."""

import secrets
from dataclasses import dataclass, fields, replace

from waves import clock
from waves.access.accounts import Accounts, Conflict, Unknown
from waves.access.passwords import digest_of
from waves.access.rights import ROLES, Person
from waves.database import transaction
from waves.errors import InputError
from waves.timeline import DAY, HOUR, Instant

LONGEST_LABEL = 100
MOST_DAYS = 3650

_MOST_AN_ACCOUNT = 100


@dataclass(frozen=True)
class Token:
    id: int
    account: str
    label: str
    role: str
    sees_customers: bool
    created_at: Instant
    expires_at: Instant | None
    used_at: Instant | None
    """To the hour, so that reading does not mean writing."""


def issue_token(accounts: Accounts, holder: Person, label: str, days: int | None = None) -> tuple[Token, str]:
    """A token with the rights of `holder`, for the account of that name, and its secret, which is not kept."""
    label, secret, now = label.strip(), f"waves_{secrets.token_urlsafe()}", clock.now()
    if not 0 < len(label) <= LONGEST_LABEL or not label.isprintable():
        raise InputError(f"say what the token is for, in one line of up to {LONGEST_LABEL} characters.")
    with transaction(accounts.db):
        owner = accounts.get(holder.name).person
        if _within(holder, owner) != Person(owner.name, holder.role, holder.sees_customers):
            raise Conflict(f'a token cannot have more rights than its account, "{owner.name}". Ask for fewer.')
        if len(list_tokens(accounts, owner.name)) >= _MOST_AN_ACCOUNT:
            raise Conflict(f"an account has at most {_MOST_AN_ACCOUNT} tokens. Revoke one first.")
        expires_at = now + days * DAY if days else None
        accounts.db.execute(
            "INSERT INTO tokens VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)",
            (digest_of(secret), owner.name, label, holder.role, holder.sees_customers, now, expires_at),
        )
        return _select(accounts, "digest = ?", digest_of(secret))[0], secret


def list_tokens(accounts: Accounts, name: str | None = None) -> list[Token]:
    return _select(accounts, "account = ifnull(?, account)", name and accounts.get(name).person.name)


def revoke_token(accounts: Accounts, id: int, name: str | None = None) -> None:
    """Given a name, only a token of that account."""
    if not accounts.db.execute("DELETE FROM tokens WHERE id = ? AND account = ifnull(?, account)", (id, name)).rowcount:
        raise Unknown(f"there is no token {id}. List them to see their numbers.")


def holder_of_token(accounts: Accounts, secret: str) -> tuple[Person, int] | None:
    """Who the token stands for, with the rights that it has today, and its id."""
    now = clock.now()
    for token in _select(accounts, "digest = ? AND (expires_at IS NULL OR expires_at > ?)", digest_of(secret), now):
        if (token.used_at or 0) < now - HOUR:
            accounts.db.execute("UPDATE tokens SET used_at = ? WHERE id = ?", (now, token.id))
        holder = Person(token.account, token.role, token.sees_customers)
        return _within(holder, accounts.get(token.account).person), token.id
    return None


def _within(holder: Person, owner: Person) -> Person:
    role = min(holder.role, owner.role, key=lambda each: len(ROLES[each]))
    return Person(owner.name, role, holder.sees_customers and owner.sees_customers)


def _select(accounts: Accounts, condition: str, *values: object) -> list[Token]:
    columns = ", ".join(field.name for field in fields(Token))
    rows = accounts.db.execute(f"SELECT {columns} FROM tokens WHERE {condition} ORDER BY id", values)
    return [replace(Token(*row), sees_customers=bool(row["sees_customers"])) for row in rows]
