-- Instants are microseconds since 1970, by the wall clock.

-- It grows with each change of definitions, subscriptions or settings, which is how the runner notices one.
CREATE TABLE revision (number INTEGER NOT NULL);
INSERT INTO revision VALUES (0);

-- The folder that this database was last used in, which is how a move is noticed.
CREATE TABLE home (folder TEXT NOT NULL);
INSERT INTO home VALUES ('');

-- Publications and named sources, each as the statement that made it.
CREATE TABLE definitions (
    name       TEXT PRIMARY KEY,
    kind       TEXT NOT NULL, -- feed, materialised or source
    text       TEXT NOT NULL,
    shape      TEXT NOT NULL, -- JSON: what it reads, so that a list need not parse every statement
    stylesheet BLOB,
    owner      TEXT NOT NULL,
    is_trusted INTEGER NOT NULL,
    script     TEXT,
    base       TEXT NOT NULL,
    is_shared  INTEGER NOT NULL,
    changed_at INTEGER NOT NULL
);

CREATE TABLE subscriptions (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    publication TEXT NOT NULL,
    output      TEXT NOT NULL, -- with owner and publication, its identity
    text        TEXT NOT NULL,
    owner       TEXT NOT NULL,
    is_trusted  INTEGER NOT NULL,
    script      TEXT,
    base        TEXT NOT NULL
);

-- They lie over those of the settings file. Values are JSON.
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Polls asked of the runner: of some publications' sources or, with none, a whole pass. Deleted when done.
-- `spares_recent` leaves out those that have just been polled.
CREATE TABLE requests (id INTEGER PRIMARY KEY AUTOINCREMENT, publication TEXT, spares_recent INTEGER NOT NULL);

-- Stored once, however many results and windows hold it, and deleted when nothing does.
CREATE TABLE items (
    id      INTEGER PRIMARY KEY,
    uid     TEXT NOT NULL,
    source  TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    body    TEXT NOT NULL,
    UNIQUE (uid, source, seen_at)
);

-- One with no item is no longer shown, and only keeps the publication from giving that uid again.
CREATE TABLE results (
    number      INTEGER PRIMARY KEY AUTOINCREMENT,
    publication TEXT NOT NULL,
    uid         TEXT NOT NULL,
    item        INTEGER REFERENCES items,
    UNIQUE (publication, uid)
);
CREATE INDEX results_shown ON results (publication, number) WHERE item IS NOT NULL;
CREATE INDEX results_by_item ON results (item);

CREATE TABLE annotations (
    result   INTEGER NOT NULL REFERENCES results,
    position INTEGER NOT NULL,
    item     INTEGER NOT NULL REFERENCES items,
    PRIMARY KEY (result, position)
) WITHOUT ROWID;
CREATE INDEX annotations_by_item ON annotations (item);

CREATE TABLE windows (
    key  TEXT NOT NULL,
    uid  TEXT NOT NULL,
    item INTEGER NOT NULL REFERENCES items,
    PRIMARY KEY (key, uid)
) WITHOUT ROWID;
CREATE INDEX windows_by_item ON windows (item);

-- The publications in the graph, with digests of what they say and of the sources that they come to.
CREATE TABLE evaluated (publication TEXT PRIMARY KEY, meaning TEXT NOT NULL, reach TEXT NOT NULL);

-- What each operator has done since the runner last started, for drawings made in other processes.
CREATE TABLE counters (operator TEXT PRIMARY KEY, received INTEGER, passed INTEGER, held INTEGER) WITHOUT ROWID;
