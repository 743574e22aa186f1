-- Instants are microseconds since 1970. The feeds write all of it, and the report and the console only read.

-- Those that join the site's alerts with other items.
CREATE TABLE publications (
    name    TEXT PRIMARY KEY,
    meaning TEXT NOT NULL, -- a digest of what it said when it was last joined
    inputs  TEXT NOT NULL -- a digest of the items and alerts that it was then given
);

CREATE TABLE mentions (
    alert       TEXT NOT NULL,
    publication TEXT NOT NULL REFERENCES publications ON DELETE CASCADE,
    uid         TEXT NOT NULL,
    distance    INTEGER NOT NULL, -- in time, from the alert's onset
    title       TEXT NOT NULL,
    link        TEXT,
    source      TEXT NOT NULL,
    at          INTEGER NOT NULL,
    PRIMARY KEY (alert, publication, uid)
) WITHOUT ROWID;

-- What those publications' sources have held of late, for the alerts still to come.
CREATE TABLE items (
    source  TEXT NOT NULL,
    uid     TEXT NOT NULL,
    held_at INTEGER NOT NULL, -- the last day on which its source was seen to hold it
    body    TEXT NOT NULL,
    PRIMARY KEY (source, uid)
);
