"""Sessions: what a browser holds between signing in and signing out."""

import secrets

from waves import clock
from waves.access.accounts import Accounts, account_name, person_in
from waves.access.passwords import digest_of
from waves.access.rights import Person
from waves.database import transaction
from waves.timeline import DAY

LIFETIME = 7 * DAY

_MOST_AN_ACCOUNT = 50


def start_session(accounts: Accounts, name: str, password_hash: str) -> str | None:
    """The cookie's value, or None if the password has changed since it was checked against that hash."""
    secret, name, now, db = secrets.token_urlsafe(), account_name(name), clock.now(), accounts.db
    with transaction(db):
        if accounts.password_hash(name) != password_hash:
            return None
        db.execute("UPDATE accounts SET signed_in_at = ? WHERE name = ?", (now, name))
        db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (digest_of(secret), name, now + LIFETIME))
        db.execute(
            "DELETE FROM sessions WHERE expires_at <= ? OR digest IN "
            "(SELECT digest FROM sessions WHERE account = ? ORDER BY expires_at DESC LIMIT -1 OFFSET ?)",
            (now, name, _MOST_AN_ACCOUNT),
        )
    return secret


def person_of_session(accounts: Accounts, secret: str) -> Person | None:
    row = accounts.db.execute(
        "SELECT accounts.* FROM sessions JOIN accounts ON name = account WHERE digest = ? AND expires_at > ?",
        (digest_of(secret), clock.now()),
    ).fetchone()
    return person_in(row) if row else None


def end_session(accounts: Accounts, secret: str) -> None:
    accounts.db.execute("DELETE FROM sessions WHERE digest = ?", (digest_of(secret),))
