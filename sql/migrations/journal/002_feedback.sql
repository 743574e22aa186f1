-- Every change that feedback has made to the knowledge base. None is deleted.
CREATE TABLE changes (
    id        TEXT PRIMARY KEY,
    action    TEXT NOT NULL,   -- exclude or readmit
    rule      TEXT NOT NULL,
    sensor    TEXT NOT NULL,   -- what its IRI ends in
    reason    TEXT NOT NULL,
    since     INTEGER NOT NULL,
    until     INTEGER NOT NULL,
    withdrawn INTEGER NOT NULL -- corrected data or rules no longer give it
);

-- Append-only. A change is undone if its last entry here says so.
CREATE TABLE undos (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    change TEXT NOT NULL REFERENCES changes,
    undone INTEGER NOT NULL,
    author TEXT NOT NULL,
    set_at INTEGER NOT NULL
);
