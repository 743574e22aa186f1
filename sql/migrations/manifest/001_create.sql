-- Says which files under var/lake are committed. Days are local dates, and instants are microseconds since 1970.

-- Append-only, so a sensor keeps its number after it has left site.toml.
CREATE TABLE sensors (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE);

-- The inbox as it was last seen. A file with an unchanged stamp is not opened.
CREATE TABLE inbox (name TEXT PRIMARY KEY, stamp TEXT NOT NULL, sha256 TEXT NOT NULL);

-- Where two deliveries disagree, the one with the greater id holds.
CREATE TABLE deliveries (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT NOT NULL,
    sha256      TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    run_day     TEXT NOT NULL,              -- the day whose run took it in
    timezone    TEXT,                       -- the settings that its reading relied on
    date_order  TEXT,
    refused_by  TEXT,                       -- if it was set aside whole, the version of the settings at the time
    problems    TEXT NOT NULL DEFAULT '[]', -- JSON: [line, cause] for the refusal, or for the first rows set aside
    bad_rows    INTEGER NOT NULL DEFAULT 0,
    readings    INTEGER NOT NULL DEFAULT 0,
    first_day   TEXT,
    last_day    TEXT,
    cleared_by  TEXT,                       -- the version of the list of customers' tags that it was found free of
    purged_at   INTEGER                     -- when customers' readings were taken out of its raw file
);
CREATE INDEX deliveries_by_hash ON deliveries (sha256);
CREATE INDEX deliveries_by_name ON deliveries (name);

-- A tag and a unit, as a file spells them. Stored readings carry the id alone.
CREATE TABLE series (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    tag      TEXT NOT NULL,
    unit     TEXT NOT NULL,
    customer INTEGER NOT NULL DEFAULT 0,
    UNIQUE (tag, unit)
);

-- The revision changes when a reading of the day does.
CREATE TABLE reading_days (day TEXT PRIMARY KEY, revision TEXT NOT NULL);
CREATE TABLE reading_files (path TEXT PRIMARY KEY, day TEXT NOT NULL, shelf TEXT NOT NULL, readings INTEGER NOT NULL);
CREATE INDEX reading_files_by_day ON reading_files (day);

CREATE TABLE purges (before TEXT NOT NULL, purged_at INTEGER NOT NULL);

-- A committed day. `lineage` is a digest of the four columns before it, and `follows` is the previous day's lineage.
CREATE TABLE days (
    day      TEXT PRIMARY KEY,
    folder   TEXT NOT NULL,
    engine   TEXT NOT NULL,
    follows  TEXT NOT NULL,
    readings TEXT NOT NULL,
    settings TEXT NOT NULL,
    rules    TEXT NOT NULL,
    lineage  TEXT NOT NULL
);

-- Each alert that was open during a day, as it stood at the end of that day.
CREATE TABLE alerts (
    day         TEXT NOT NULL,
    subject     TEXT NOT NULL,
    filter      TEXT NOT NULL,
    kind        TEXT NOT NULL,
    sector      TEXT,
    sensor      TEXT,
    started_at  INTEGER NOT NULL,
    detected_at INTEGER NOT NULL,
    ended_at    INTEGER,
    flow_m3h    REAL,
    volume_m3   REAL,
    confidence  REAL,
    PRIMARY KEY (subject, detected_at, day)
);
CREATE INDEX alerts_by_day ON alerts (day);
