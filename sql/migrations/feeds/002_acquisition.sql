-- Instants and durations are microseconds, by the wall clock.

CREATE TABLE polled_sources (
    key          TEXT PRIMARY KEY,
    address      TEXT NOT NULL, -- without its password
    definition   TEXT NOT NULL, -- a digest of the address and options that the validators are good for
    is_local     INTEGER NOT NULL,
    polled_at    INTEGER NOT NULL,
    succeeded_at INTEGER,
    new_item_at  INTEGER,
    not_before   INTEGER, -- from Retry-After
    polls        INTEGER NOT NULL,
    errors       INTEGER NOT NULL,
    failures     INTEGER NOT NULL, -- since the last success
    items        INTEGER NOT NULL,
    overflows    INTEGER NOT NULL,
    longest      INTEGER NOT NULL, -- the most entries that it has held
    error        TEXT,
    validators   TEXT NOT NULL, -- JSON, like the two below
    activity     TEXT NOT NULL,
    about        TEXT NOT NULL
);

-- The columns from id to published are the marks by which an entry is known again.
CREATE TABLE seen_entries (
    number    INTEGER PRIMARY KEY,
    source    TEXT NOT NULL,
    uid       TEXT NOT NULL,
    id        TEXT NOT NULL,
    link      TEXT NOT NULL,
    title     TEXT NOT NULL,
    text      TEXT NOT NULL,
    published INTEGER,
    left_at   INTEGER, -- null while the source holds it
    item      TEXT, -- JSON, only while the source holds it
    UNIQUE (source, uid)
);
CREATE INDEX seen_entries_by_age ON seen_entries (source, left_at);
CREATE INDEX seen_entries_by_link ON seen_entries (link) WHERE left_at IS NULL;
