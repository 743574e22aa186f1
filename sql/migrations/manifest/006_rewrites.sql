-- A raw file that a purge rewrote stays under its old hash. This has the hash of what it holds instead, recorded before
-- the file is replaced. A file of live readings may be rewritten several times.
CREATE TABLE rewrites (id INTEGER PRIMARY KEY, sha256 TEXT NOT NULL, kept_sha256 TEXT);
CREATE INDEX rewrites_by_hash ON rewrites (sha256);

-- Earlier purges recorded none. The next one looks.
INSERT INTO rewrites (sha256)
SELECT DISTINCT sha256 FROM deliveries WHERE purged_at OR (archive IS NOT NULL AND cleared_by IS NOT NULL);
