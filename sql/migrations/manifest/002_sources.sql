-- The version of the entries of [[sources]] that a delivery was read by, if any covered it.
ALTER TABLE deliveries ADD COLUMN sources TEXT;

-- Its name gave its sensor, so the same content under another name is another delivery.
ALTER TABLE deliveries ADD COLUMN named_by_file INTEGER NOT NULL DEFAULT 0;

-- The rows that were read, of which `bad_rows` were set aside.
ALTER TABLE deliveries ADD COLUMN rows INTEGER;

-- If other settings could make more of it, the version of those that it was read by.
ALTER TABLE deliveries ADD COLUMN limited_by TEXT;

-- Its file's modification time.
ALTER TABLE deliveries ADD COLUMN written_at INTEGER;
