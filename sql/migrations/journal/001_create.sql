-- What cannot be recomputed from the lake. Days are local dates, and instants are microseconds since 1970.

-- Every alert ever published, under the id that operators know it by. None is deleted.
CREATE TABLE alerts (
    id           TEXT PRIMARY KEY,
    filter       TEXT NOT NULL,
    kind         TEXT NOT NULL,
    sector       TEXT,
    sensor       TEXT,
    started_at   INTEGER NOT NULL,
    detected_at  INTEGER NOT NULL,
    ended_at     INTEGER,
    flow_m3h     REAL,
    volume_m3    REAL,
    confidence   REAL,
    seen_until   INTEGER NOT NULL,
    verdict      TEXT NOT NULL,
    layer        TEXT NOT NULL,
    retracted_on TEXT -- the day whose report told of the retraction
);

-- Append-only. An alert's status is its last one, or else open.
CREATE TABLE statuses (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    alert  TEXT NOT NULL REFERENCES alerts,
    status TEXT NOT NULL,
    note   TEXT,
    author TEXT NOT NULL,
    set_at INTEGER NOT NULL
);
CREATE INDEX statuses_by_alert ON statuses (alert);

CREATE TABLE missed_deadlines (day TEXT PRIMARY KEY, deadline INTEGER NOT NULL);
