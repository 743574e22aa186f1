-- The lake's files of readings and results, by their paths under var/lake, as they were when first catalogued.
CREATE TABLE parquet_hashes (path TEXT PRIMARY KEY, sha256 TEXT NOT NULL) WITHOUT ROWID;
