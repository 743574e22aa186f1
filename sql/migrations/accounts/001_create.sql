-- Who may use the console. Instants are microseconds since 1970. No secret is kept, only its hash.

CREATE TABLE accounts (
    name           TEXT PRIMARY KEY,
    role           TEXT NOT NULL,
    sees_customers INTEGER NOT NULL,
    password_hash  TEXT NOT NULL, -- Argon2id, in the PHC string format
    created_at     INTEGER NOT NULL,
    signed_in_at   INTEGER
);

CREATE TABLE sessions (
    digest     TEXT PRIMARY KEY, -- SHA-256 of the cookie
    account    TEXT NOT NULL,
    expires_at INTEGER NOT NULL
);

-- A token's rights are its own or its account's, whichever are fewer when it is used.
CREATE TABLE tokens (
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    digest         TEXT NOT NULL UNIQUE,
    account        TEXT NOT NULL,
    label          TEXT NOT NULL,
    role           TEXT NOT NULL,
    sees_customers INTEGER NOT NULL,
    created_at     INTEGER NOT NULL,
    expires_at     INTEGER,
    used_at        INTEGER
);
