-- Every change made through the API or the commands on accounts. Instants are microseconds since 1970.

CREATE TABLE changes (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    made_at     INTEGER NOT NULL,
    author      TEXT NOT NULL,
    via         TEXT NOT NULL, -- "session", "token 3", "local" or "command"
    address     TEXT,
    action      TEXT NOT NULL,
    subject     TEXT,
    detail      TEXT,
    is_personal INTEGER NOT NULL -- the subject and the detail may name a customer
);
CREATE INDEX changes_by_author ON changes (author, id);
