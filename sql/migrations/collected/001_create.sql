-- What has been fetched by SFTP. A row outlives its copy, so that a purged file is not fetched again.
CREATE TABLE files (
    place TEXT NOT NULL, -- the server's folder under var/collected
    name  TEXT NOT NULL,
    stamp TEXT NOT NULL, -- its size and time on the server
    PRIMARY KEY (place, name)
) WITHOUT ROWID;

-- How the last visit to each entry of [[collect]] went. Instants are microseconds since 1970.
CREATE TABLE visits (
    entry    TEXT PRIMARY KEY, -- a digest of its settings
    at       INTEGER NOT NULL,
    troubles TEXT NOT NULL,    -- JSON
    refused  INTEGER NOT NULL  -- the server did not accept the account
);
