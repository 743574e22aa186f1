-- The commit of each day whose alerts have been merged, so that a publication need look only at what has changed.
CREATE TABLE merged_days (day TEXT PRIMARY KEY, commit_name TEXT NOT NULL) WITHOUT ROWID;

-- One row: a digest of all else that the last merge relied on. Without it, the next one looks at every alert.
CREATE TABLE merged_with (id INTEGER PRIMARY KEY CHECK (id = 1), version TEXT NOT NULL);
