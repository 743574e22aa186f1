"""The record of how far each subscription has been served, and the documents that have a URL."""

import base64
import hashlib
import secrets
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from waves.errors import InputError
from waves.timeline import Instant


@dataclass(frozen=True)
class Outlet:
    """A row of the table `outlets`."""

    subscription: int
    token: str
    secret: str
    file: str | None
    takes_messages: bool
    cursor: int
    promised: int
    made_from: str | None
    items: int
    delivered_at: Instant | None
    failed_at: Instant | None
    error: str | None


@dataclass(frozen=True)
class Served:
    media_type: str
    etag: str
    changed_at: Instant
    content: bytes


class Outlets:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def open(self, subscription: int, file: Path | None, takes_messages: bool) -> None:
        """One that is open keeps its token, its secret and its cursor."""
        query = """
            INSERT INTO outlets (subscription, token, secret, file, takes_messages) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (subscription) DO UPDATE SET file = excluded.file, failed_at = NULL"""
        token, secret = secrets.token_hex(16), f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        try:
            self._db.execute(query, (subscription, token, secret, file and str(file), takes_messages))
        except sqlite3.IntegrityError:
            name = file and file.name
            raise InputError(f'another subscription writes "{name}". Choose another file, or unsubscribe.') from None

    def close(self, subscription: int) -> None:
        query = "DELETE FROM served WHERE token IN (SELECT token FROM outlets WHERE subscription = ?)"
        self._db.execute(query, (subscription,))
        self._db.execute("DELETE FROM outlets WHERE subscription = ?", (subscription,))

    def of(self, subscription: int) -> Outlet | None:
        row = self._db.execute("SELECT * FROM outlets WHERE subscription = ?", (subscription,)).fetchone()
        return Outlet(*row) if row else None

    def all(self) -> dict[int, Outlet]:
        return {row[0]: Outlet(*row) for row in self._db.execute("SELECT * FROM outlets")}

    def update(self, outlet: Outlet, **changes: object) -> None:
        query = f"UPDATE outlets SET {', '.join(f'{name} = ?' for name in changes)} WHERE subscription = ?"
        self._db.execute(query, (*changes.values(), outlet.subscription))

    def serve(self, outlet: Outlet, media_type: str, content: bytes, now: Instant) -> None:
        # By way of its outlet, so that a subscription which has just ended is not served again.
        query = """
            INSERT INTO served SELECT token, ?, ?, ?, ? FROM outlets WHERE subscription = ?
            ON CONFLICT DO UPDATE SET (media_type, etag, changed_at, content)
                = (excluded.media_type, excluded.etag, excluded.changed_at, excluded.content)
            WHERE etag <> excluded.etag"""
        etag = hashlib.sha256(content).hexdigest()[:32]
        self._db.execute(query, (media_type, etag, now, content, outlet.subscription))

    def served(self, token: str) -> Served | None:
        query = "SELECT media_type, etag, changed_at, content FROM served WHERE token = ?"
        row = self._db.execute(query, (token,)).fetchone()
        return Served(*row) if row else None
