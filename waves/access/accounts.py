"""The accounts of a site, in `var/accounts.sqlite`."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from waves import clock
from waves.access.rights import Person
from waves.access.storage import open_private
from waves.database import transaction
from waves.errors import InputError, NotFound
from waves.site import Site
from waves.site.console import THIS_MACHINE, Console
from waves.timeline import Instant

NAME = r"^\w[\w.@-]{0,63}$"


class Unknown(NotFound):
    """There is no such account or token."""


class Conflict(InputError):
    """The change cannot be made to the accounts as they stand."""


@dataclass(frozen=True)
class Account:
    person: Person
    created_at: Instant
    signed_in_at: Instant | None


@contextmanager
def open_accounts(site: Site) -> Iterator["Accounts"]:
    with open_private(site, "accounts") as connection:
        yield Accounts(connection)


def has_accounts(site: Site) -> bool:
    if not (site.var / "accounts.sqlite").exists():
        return False
    with open_accounts(site) as accounts:
        return not accounts.are_none()


def check_accounts(site: Site, console: Console) -> None:
    if console.is_public and not has_accounts(site):
        where = console.url if console.host in THIS_MACHINE else console.host
        raise InputError(
            f"a console at {where} needs accounts, and this site has none. "
            f"Make one with: waves user add {site.folder} NAME --role admin"
        )


def account_name(typed: str) -> str:
    """A phone's keyboard adds a capital and a space."""
    return unicodedata.normalize("NFKC", typed.encode(errors="replace").decode()).strip().lower()


def person_in(row: sqlite3.Row) -> Person:
    return Person(row["name"], row["role"], bool(row["sees_customers"]))


class Accounts:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.db = connection

    def are_none(self) -> bool:
        return self.db.execute("SELECT 1 FROM accounts LIMIT 1").fetchone() is None

    def all(self) -> list[Account]:
        return [_account(row) for row in self.db.execute("SELECT * FROM accounts ORDER BY name")]

    def get(self, name: str) -> Account:
        if not (row := self._row(name)):
            raise Unknown(f'there is no account "{account_name(name)[:64]}". List them to see their names.')
        return _account(row)

    def password_hash(self, name: str) -> str | None:
        return row["password_hash"] if (row := self._row(name)) else None

    def check_new(self, name: str) -> None:
        if not re.fullmatch(NAME, account_name(name)):
            raise InputError("a name has up to 64 letters, digits and . _ - @, with no space, as in crew-north.")
        if self._row(name):
            raise Conflict(f'the account "{account_name(name)}" exists already. Change it, or choose another name.')

    def add(self, person: Person, password_hash: str) -> Account:
        with transaction(self.db):
            self.check_new(person.name)
            self.db.execute(
                "INSERT INTO accounts VALUES (?, ?, ?, ?, ?, NULL)",
                (account_name(person.name), person.role, person.sees_customers, password_hash, clock.now()),
            )
            return self.get(person.name)

    def set_rights(self, name: str, role: str | None, sees_customers: bool | None) -> Account:
        """What is None stays as it is."""
        with transaction(self.db):
            person = self.get(name).person
            if role not in (None, "admin"):
                self._keep_an_admin_besides(person)
            self.db.execute(
                "UPDATE accounts SET role = ifnull(?, role), sees_customers = ifnull(?, sees_customers) WHERE name = ?",
                (role, sees_customers, person.name),
            )
            return self.get(name)

    def set_password(self, name: str, password_hash: str) -> None:
        """This ends the account's sessions."""
        with transaction(self.db):
            name = self.get(name).person.name
            self.db.execute("UPDATE accounts SET password_hash = ? WHERE name = ?", (password_hash, name))
            self.db.execute("DELETE FROM sessions WHERE account = ?", (name,))

    def remove(self, name: str) -> None:
        with transaction(self.db):
            person = self.get(name).person
            self._keep_an_admin_besides(person)
            self.db.execute("DELETE FROM sessions WHERE account = ?", (person.name,))
            self.db.execute("DELETE FROM tokens WHERE account = ?", (person.name,))
            self.db.execute("DELETE FROM accounts WHERE name = ?", (person.name,))

    def _row(self, name: str) -> sqlite3.Row | None:
        return next(self.db.execute("SELECT * FROM accounts WHERE name = ?", (account_name(name),)), None)

    def _keep_an_admin_besides(self, person: Person) -> None:
        others = self.db.execute("SELECT 1 FROM accounts WHERE role = 'admin' AND name != ?", (person.name,))
        if not others.fetchall() and person.role == "admin":
            raise Conflict(f'"{person.name}" is the last admin. Make another account an admin first.')


def _account(row: sqlite3.Row) -> Account:
    return Account(person_in(row), row["created_at"], row["signed_in_at"])
