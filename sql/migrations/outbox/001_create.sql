-- Instants are microseconds since 1970, by the wall clock.

CREATE TABLE messages (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    channel    TEXT NOT NULL,
    address    TEXT NOT NULL,
    label      TEXT NOT NULL,
    topic      TEXT NOT NULL,
    subject    TEXT NOT NULL,
    uid        TEXT NOT NULL,
    state      TEXT NOT NULL DEFAULT 'pending', -- then sent or failed
    queued_at  INTEGER NOT NULL,
    due_at     INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    ended_at   INTEGER,
    attempts   INTEGER NOT NULL DEFAULT 0,
    error      TEXT,
    is_stalled INTEGER NOT NULL DEFAULT 0, -- its last failure was the server's, not its own
    retried_by TEXT,
    is_confidential INTEGER NOT NULL
);
CREATE INDEX messages_by_state ON messages (state, ended_at);
CREATE INDEX messages_by_address ON messages (address, topic, queued_at);

-- Apart, so that a list reads none, and pruned.
CREATE TABLE bodies (message INTEGER PRIMARY KEY REFERENCES messages, body BLOB NOT NULL);

-- What has been told, and by which message. A digest has several. None is deleted.
CREATE TABLE keys (key TEXT PRIMARY KEY, message INTEGER NOT NULL REFERENCES messages) WITHOUT ROWID;
