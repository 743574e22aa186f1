-- How far each subscription has been served.
CREATE TABLE outlets (
    subscription INTEGER PRIMARY KEY,
    token        TEXT NOT NULL UNIQUE,       -- in its URL, or in its messages' keys
    secret       TEXT NOT NULL,              -- signs its webhooks
    file         TEXT UNIQUE,
    takes_messages INTEGER NOT NULL,
    cursor       INTEGER NOT NULL DEFAULT 0, -- the number of the last result given
    promised     INTEGER NOT NULL DEFAULT 0, -- above the cursor while a message is being queued: its last result
    made_from    TEXT,                       -- the stylesheet and settings of its document
    items        INTEGER NOT NULL DEFAULT 0,
    delivered_at INTEGER,
    failed_at    INTEGER,
    error        TEXT
);

-- What the console serves for OUTPUT URL.
CREATE TABLE served (
    token      TEXT PRIMARY KEY,
    media_type TEXT NOT NULL,
    etag       TEXT NOT NULL,
    changed_at INTEGER NOT NULL,
    content    BLOB NOT NULL
);
