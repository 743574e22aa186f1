-- The folder that this database was last used in, which is how a move is noticed.
CREATE TABLE home (folder TEXT NOT NULL);
INSERT INTO home VALUES ('');

-- Whether it leaves out the sources that have just been polled.
ALTER TABLE requests ADD COLUMN spares_recent INTEGER NOT NULL DEFAULT 0;
