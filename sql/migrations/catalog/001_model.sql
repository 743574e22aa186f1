-- MEDAL's model (§4, §5). Instants are microseconds since 1970.

-- A hypernode (§5.1). `revision` rises, across all objects, whenever anything that is said of this one changes.
CREATE TABLE objects (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT NOT NULL UNIQUE,
    kind       TEXT NOT NULL,
    personal   INTEGER NOT NULL DEFAULT 0, -- it holds or held customers' data
    created_at INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    revision   INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX objects_by_revision ON objects (revision);
CREATE INDEX objects_by_kind ON objects (kind);

-- A version or a representation, with the arc that leads to it: an update or a transformation (Definition 3).
CREATE TABLE nodes (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    object      INTEGER NOT NULL REFERENCES objects,
    version     INTEGER NOT NULL,  -- a representation has the number of the version that it descends from
    form        TEXT NOT NULL,     -- 'raw' for a version
    parent      INTEGER,
    parent_form TEXT,
    sha256      TEXT,              -- of its file in var/lake/raw, or null if it is computed on demand
    size        INTEGER,
    media_type  TEXT,
    description TEXT,              -- of the arc
    script      TEXT,
    properties  TEXT NOT NULL,     -- a JSON object
    created_at  INTEGER NOT NULL,
    created_by  TEXT NOT NULL,
    purged_at   INTEGER,
    UNIQUE (object, version, form),
    UNIQUE (id, object, form),
    FOREIGN KEY (parent, object, parent_form) REFERENCES nodes (id, object, form),
    CONSTRAINT one_root CHECK ((parent IS NULL) = (version = 1 AND form = 'raw')),
    CONSTRAINT no_version_from_a_representation CHECK (form <> 'raw' OR parent IS NULL OR parent_form IS 'raw'),
    CONSTRAINT described CHECK (form = 'raw' OR coalesce(script, description) IS NOT NULL)
);
CREATE INDEX nodes_by_hash ON nodes (sha256);

-- What a version's content is like (§4.1). Indexes, tags and links can be made again from this alone.
CREATE TABLE profiles (
    node    INTEGER PRIMARY KEY REFERENCES nodes,
    text    TEXT NOT NULL,
    columns TEXT NOT NULL, -- a JSON array of names
    preview TEXT NOT NULL, -- a JSON object
    problem TEXT           -- why it could not be parsed
);

-- Properties and tags. Each value of a key is one collection of that key's grouping (§5.2).
CREATE TABLE attributes (
    object INTEGER NOT NULL REFERENCES objects,
    key    TEXT NOT NULL,
    value  TEXT NOT NULL,
    author TEXT, -- null if WAVES set it
    PRIMARY KEY (object, key, value)
) WITHOUT ROWID;
CREATE INDEX attributes_by_value ON attributes (key, value);

-- An undirected arc (§5.2).
CREATE TABLE similarities (
    one         INTEGER NOT NULL REFERENCES objects,
    other       INTEGER NOT NULL REFERENCES objects CHECK (one < other),
    measure     TEXT NOT NULL,
    value       REAL NOT NULL,
    measured_at INTEGER NOT NULL,
    PRIMARY KEY (one, other, measure)
) WITHOUT ROWID;
CREATE INDEX similarities_by_other ON similarities (other);

-- The rows of one child are a directed hyperarc (§5.2), and its parents are co-parents. They name nodes and not
-- objects, so that a figure leads back to the very bytes behind it.
CREATE TABLE parents (
    child  INTEGER NOT NULL REFERENCES nodes,
    parent INTEGER NOT NULL REFERENCES nodes CHECK (parent <> child),
    role   TEXT NOT NULL,
    PRIMARY KEY (child, parent)
) WITHOUT ROWID;
CREATE INDEX parents_by_parent ON parents (parent);

-- Append-only (§4.3).
CREATE TABLE events (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    at     INTEGER NOT NULL,
    author TEXT NOT NULL,
    action TEXT NOT NULL,
    object INTEGER REFERENCES objects,
    node   INTEGER REFERENCES nodes,
    detail TEXT
);
CREATE INDEX events_by_time ON events (at);
CREATE INDEX events_by_object ON events (object, at);
CREATE INDEX events_by_author ON events (author, at);
CREATE INDEX events_by_action ON events (action, at);

-- What a purge has still to erase once its transaction is over: a file, by its hash, or 'traces' in the databases.
CREATE TABLE leftovers (place TEXT PRIMARY KEY) WITHOUT ROWID;
