-- Attributes that were set or removed by hand, and the tags that came with a version, as they were spelt. An object's
-- tags are worked out from these and the thesaurus. Unlike the rest of this file, they cannot be made again.
CREATE TABLE marks (
    object  INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
    key     TEXT NOT NULL,
    folded  TEXT NOT NULL, -- the value, without accents, case or plural
    value   TEXT NOT NULL,
    author  TEXT,          -- null if it came with the last version
    removed INTEGER NOT NULL,
    PRIMARY KEY (object, key, folded)
) WITHOUT ROWID;
CREATE INDEX marks_by_value ON marks (key, folded);

-- The semantic resources in force (§4.3), and the concepts read from them. It has one row.
CREATE TABLE thesaurus (
    stamp     TEXT NOT NULL, -- of the files' sizes and times
    digest    TEXT NOT NULL, -- of the concepts
    resources TEXT NOT NULL, -- a JSON array
    concepts  TEXT NOT NULL  -- a JSON array
);

-- Both hold words that are folded already. The rowid is an object's in the first, and a version's in the second.
CREATE VIRTUAL TABLE latest_words USING fts5 (name, details, text, concepts, tokenize = 'ascii');
CREATE VIRTUAL TABLE earlier_words USING fts5 (name, details, text, concepts, tokenize = 'ascii');

CREATE TABLE collections (
    id    INTEGER PRIMARY KEY,
    key   TEXT NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (key, value)
);

-- All that a search needs to know of each object that it counts, in one short row.
CREATE TABLE cards (
    object      INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE,
    node        INTEGER NOT NULL UNIQUE, -- its last version
    personal    INTEGER NOT NULL,
    collections BLOB NOT NULL            -- pairs of 32-bit numbers: the CRC of a key, and a collection's id
);
CREATE TRIGGER card_follows_object AFTER UPDATE OF personal ON objects WHEN new.personal <> old.personal
BEGIN UPDATE cards SET personal = new.personal WHERE object = new.id; END;

-- A set of words or of columns, as sorted 32-bit hashes. Objects with the same set share one sketch.
CREATE TABLE sketches (
    id      INTEGER PRIMARY KEY,
    measure TEXT NOT NULL,
    digest  BLOB NOT NULL UNIQUE,
    hashes  BLOB NOT NULL
);
CREATE TABLE sketched (
    sketch INTEGER NOT NULL REFERENCES sketches,
    object INTEGER NOT NULL REFERENCES objects ON DELETE CASCADE,
    PRIMARY KEY (sketch, object)
) WITHOUT ROWID;
CREATE INDEX sketched_by_object ON sketched (object);

-- Sketches that agree on one band of their MinHash signatures share a bucket.
CREATE TABLE buckets (
    bucket INTEGER NOT NULL,
    sketch INTEGER NOT NULL,
    PRIMARY KEY (bucket, sketch)
) WITHOUT ROWID;
