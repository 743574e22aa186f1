"""Keeps a restored site from saying again what it has said. Each function has another store attached as `later`."""

import sqlite3

from waves import clock
from waves.feeds.diffusion.letters import TOPIC

_HELD_BACK = "it was waiting when the backup was made, and may have been sent since."

_SAME_MESSAGE = """
    SELECT id FROM main.messages WHERE (uid, queued_at) IN (SELECT uid, queued_at FROM later.messages)
    UNION SELECT message FROM main.keys WHERE key IN (SELECT key FROM later.keys)"""

_CARRY_RESULTS = """
    CREATE TEMP TABLE carried AS SELECT * FROM later.results
    WHERE number > (SELECT coalesce(max(seq), 0) FROM main.sqlite_sequence WHERE name = 'results')
    AND publication IN (
        SELECT publication FROM main.subscriptions JOIN main.outlets ON subscription = id
        WHERE takes_messages AND token IN (SELECT token FROM later.outlets)
    ) AND (publication, uid) NOT IN (SELECT publication, uid FROM main.results);
    INSERT OR IGNORE INTO main.items (uid, source, seen_at, body) SELECT uid, source, seen_at, body FROM later.items
    WHERE id IN (SELECT item FROM carried UNION SELECT a.item FROM later.annotations a JOIN carried ON result = number);
    CREATE TEMP TABLE renumbered (old INTEGER PRIMARY KEY, new INTEGER);
    INSERT INTO renumbered SELECT theirs.id, ours.id FROM later.items theirs JOIN main.items ours
    USING (uid, source, seen_at);
    INSERT INTO main.results SELECT number, publication, uid, new FROM carried LEFT JOIN renumbered ON old = item;
    INSERT INTO main.annotations SELECT result, position, new FROM later.annotations a
    JOIN renumbered ON old = a.item WHERE result IN (SELECT number FROM carried);
    UPDATE main.outlets AS ours SET (cursor, promised, items, delivered_at) = (
        SELECT cursor, promised, items, delivered_at FROM later.outlets WHERE token = ours.token
    ) WHERE takes_messages AND cursor <= (SELECT cursor FROM later.outlets WHERE token = ours.token)"""


def hold_back(outbox: sqlite3.Connection) -> None:
    query = "UPDATE messages SET state = 'failed', error = ?, ended_at = ? WHERE state = 'pending'"
    outbox.execute(query, (_HELD_BACK, clock.now()))


def count_held_back(outbox: sqlite3.Connection) -> int:
    return int(outbox.execute("SELECT count(*) FROM messages WHERE error = ?", (_HELD_BACK,)).fetchone()[0])


def merge_outbox(db: sqlite3.Connection) -> None:
    """The later outbox has the last word on each message that it knows. It may have been started anew, and know few."""
    db.execute("PRAGMA main.secure_delete = ON")
    db.execute(f"CREATE TEMP TABLE known AS {_SAME_MESSAGE}")
    db.execute("DELETE FROM main.bodies WHERE message IN known")
    db.execute("DELETE FROM main.messages WHERE id IN known")
    db.execute("DELETE FROM main.keys WHERE message IN known")
    (shift,) = db.execute("SELECT coalesce(max(id), 0) FROM main.messages").fetchone()
    columns = ", ".join(name for (name,) in db.execute("SELECT name FROM pragma_table_info('messages') WHERE NOT pk"))
    db.execute(f"INSERT INTO main.messages (id, {columns}) SELECT id + ?, {columns} FROM later.messages", (shift,))
    db.execute("INSERT INTO main.bodies SELECT message + ?, body FROM later.bodies", (shift,))
    db.execute("INSERT INTO main.keys SELECT key, message + ? FROM later.keys", (shift,))


def carry_feeds(db: sqlite3.Connection) -> None:
    """Publications that are sent as messages keep their later results, and their subscriptions their places."""
    for statement in _CARRY_RESULTS.split(";\n"):
        db.execute(statement)
    (last,) = db.execute("SELECT coalesce(max(seq), 0) FROM later.sqlite_sequence WHERE name = 'results'").fetchone()
    _number_after(db, last)


def skip_used_keys(db: sqlite3.Connection) -> bool:
    """`later` is the outbox, which would take new items for a repeat. Return whether it was ahead of any outlet."""
    ahead = {}
    for token, cursor, promised in db.execute("SELECT token, cursor, promised FROM outlets").fetchall():
        keys = db.execute("SELECT key FROM later.keys WHERE key GLOB ?", (f"{TOPIC} {token} *",))
        last = max((int(key.rpartition(" ")[2]) for (key,) in keys), default=-1)
        if last > cursor or promised <= last == cursor:
            ahead[token] = last + 1
    for token, cursor in ahead.items():
        db.execute("UPDATE outlets SET cursor = ?, promised = 0 WHERE token = ?", (cursor, token))
        _number_after(db, cursor)
    return bool(ahead)


def _number_after(db: sqlite3.Connection, number: int) -> None:
    if not db.execute("UPDATE main.sqlite_sequence SET seq = max(seq, ?) WHERE name = 'results'", (number,)).rowcount:
        db.execute("INSERT INTO main.sqlite_sequence VALUES ('results', ?)", (number,))
