"""Messages that wait, were sent, or failed. It knows nothing of what they say, nor of how they travel."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from waves import clock
from waves.author import author
from waves.database import open_sqlite, transaction
from waves.errors import InputError, NotFound
from waves.timeline import DAY, FOREVER, MINUTE, SECOND, Instant

State = Literal["pending", "sent", "failed"]

FIRST_PAUSE, LONGEST_PAUSE = 15 * SECOND, 10 * MINUTE
TRIED_FOR = 3 * DAY
BODY_KEPT = 14 * DAY


class NoSuchMessage(NotFound):
    pass


@dataclass(frozen=True)
class Envelope:
    channel: str
    address: str
    label: str
    """The address as it may be shown."""
    topic: str
    subject: str
    uid: str
    """The same at each attempt, so that a receiver can tell a repeat."""
    is_confidential: bool
    """Its subject is not for all who may list the outbox."""


@dataclass(frozen=True)
class Message(Envelope):
    id: int
    state: State
    queued_at: Instant
    due_at: Instant
    expires_at: Instant
    ended_at: Instant | None
    attempts: int
    error: str | None
    retried_by: str | None
    has_body: bool


_COLUMNS = ", ".join(field.name for field in fields(Message)[:-1]) + ", id IN (SELECT message FROM bodies)"


class Outbox:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._db)

    def state_of(self, key: str) -> State | None:
        """That of the message that told it, if one did."""
        row = self._db.execute("SELECT state FROM keys JOIN messages ON id = message WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def last_under(self, prefix: str) -> Message | None:
        """The latest of those that have a key which begins so."""
        clause = "id = (SELECT max(message) FROM keys WHERE key BETWEEN ?1 AND ?1 || char(0x10FFFF))"
        return next(iter(self._messages(clause, prefix)), None)

    def add(self, keys: Sequence[str], envelope: Envelope, body: bytes) -> int | None:
        """Queue a message, unless one of its keys is known. Call it inside a transaction."""
        if any(map(self.state_of, keys)):
            return None
        now = clock.now()
        row = vars(envelope) | {"queued_at": now, "due_at": now, "expires_at": now + TRIED_FOR}
        query = f"INSERT INTO messages ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        number = self._db.execute(query, list(row.values())).lastrowid
        self._db.execute("INSERT INTO bodies VALUES (?, ?)", (number, body))
        self._db.executemany("INSERT INTO keys VALUES (?, ?)", ((key, number) for key in keys))
        return number

    def message(self, number: int) -> Message:
        if not (found := self._messages("id = ?", number)):
            raise NoSuchMessage(f"there is no message {number}. waves outbox list shows them.")
        return found[0]

    def body(self, message: Message) -> bytes:
        return bytes(self._db.execute("SELECT body FROM bodies WHERE message = ?", (message.id,)).fetchone()[0])

    def latest(self, state: State | None = None, limit: int = 50, before: int | None = None) -> list[Message]:
        clause = "id < ? AND state = coalesce(?, state) ORDER BY id DESC LIMIT ?"
        return self._messages(clause, before or FOREVER, state, limit)

    def count(self, state: State, since: Instant = 0) -> int:
        query = "SELECT count(*) FROM messages WHERE state = ? AND (ended_at IS NULL OR ended_at >= ?)"
        return int(self._db.execute(query, (state, since)).fetchone()[0])

    def last_ended(self, state: State) -> Message | None:
        return next(iter(self._messages("state = ? ORDER BY ended_at DESC LIMIT 1", state)), None)

    def longest_waiting(self) -> Message | None:
        return next(iter(self._messages("state = 'pending' ORDER BY queued_at LIMIT 1")), None)

    def queued_times(self, address: str, topic: str, since: Instant) -> list[Instant]:
        query = "SELECT queued_at FROM messages WHERE address = ? AND topic = ? AND queued_at > ? ORDER BY queued_at"
        return [at for (at,) in self._db.execute(query, (address, topic, since))]

    def due_channels(self) -> list[str]:
        query = "SELECT DISTINCT channel FROM messages WHERE state = 'pending' AND due_at <= ?"
        return [channel for (channel,) in self._db.execute(query, (clock.now(),))]

    def turn_of(self, channel: str) -> list[Message]:
        """What to try now. Those that waited for the server go with any that is due, so that all keep their order.

        Those that have failed on their own come last, since they may be slow to fail again.
        """
        order = "ORDER BY attempts > 0 AND NOT is_stalled, id"
        now = clock.now()
        found = self._messages(
            f"state = 'pending' AND channel = ? AND (due_at <= ? OR is_stalled) {order}", channel, now
        )
        return found if any(each.due_at <= now for each in found) else []

    def settle(self, message: Message, error: str | None = None) -> None:
        """It was sent, or has failed for good."""
        query = "UPDATE messages SET state = ?, error = ?, ended_at = ?, attempts = attempts + 1 WHERE id = ?"
        self._db.execute(query, ("failed" if error else "sent", error, clock.now(), message.id))

    def put_off(self, message: Message, error: str, is_stalled: bool = False, at_least: int = 0) -> None:
        now = clock.now()
        if now >= message.expires_at:
            self.settle(message, error)
            return
        pause = max(at_least, min(FIRST_PAUSE * 2**message.attempts, LONGEST_PAUSE))
        query = "UPDATE messages SET error = ?, due_at = ?, is_stalled = ?, attempts = attempts + 1 WHERE id = ?"
        self._db.execute(query, (error, now + pause, is_stalled, message.id))

    def leave(self, message: Message, error: str) -> None:
        """Say why it was not tried."""
        if clock.now() >= message.expires_at:
            self.settle(message, error)
        else:
            self._db.execute("UPDATE messages SET error = ? WHERE id = ?", (error, message.id))

    def retry(self, number: int | None = None) -> list[int]:
        """Make one message due now, or all that were not sent and are still whole. Return their numbers."""
        if number is not None:
            message = self.message(number)
            if message.state == "sent":
                raise InputError(f"message {number} was sent, and nothing is sent twice.")
            if not message.has_body:
                raise InputError(f"message {number} is too old to be sent: its body is no longer kept.")
        query = """
            UPDATE messages
            SET state = 'pending', due_at = :now, expires_at = :end, ended_at = NULL, error = NULL, retried_by = :by
            WHERE state <> 'sent' AND id = coalesce(:id, id) AND id IN (SELECT message FROM bodies) RETURNING id"""
        now = clock.now()
        rows = self._db.execute(query, {"now": now, "end": now + TRIED_FOR, "by": author(), "id": number})
        return sorted(each for (each,) in rows)

    def prune(self) -> None:
        query = "DELETE FROM bodies WHERE (SELECT ended_at FROM messages WHERE id = message) < ?"
        self._db.execute(query, (clock.now() - BODY_KEPT,))

    def _messages(self, clause: str, *values: object) -> list[Message]:
        return [Message(*row) for row in self._db.execute(f"SELECT {_COLUMNS} FROM messages WHERE {clause}", values)]


def outbox_path(folder: Path) -> Path:
    return folder / "outbox.sqlite"


@contextmanager
def open_outbox(folder: Path) -> Iterator[Outbox]:
    with closing(open_sqlite(outbox_path(folder), "outbox")) as connection:
        # A body may hold personal data, which must not outlast its pruning.
        connection.execute("PRAGMA secure_delete = ON")
        yield Outbox(connection)
