-- Each person's last review of Today. Instants are microseconds since 1970, by the wall clock.
CREATE TABLE reviews (
    person      TEXT PRIMARY KEY,
    reviewed_at INTEGER NOT NULL,
    mark        INTEGER NOT NULL, -- when the last alert that it covers was recorded
    flows       TEXT NOT NULL     -- a JSON object: the id of each alert that needed action, and its flow or null
);
