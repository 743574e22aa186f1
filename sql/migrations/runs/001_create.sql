-- Each run and its steps. Days are local dates, and instants are microseconds since 1970.

CREATE TABLE runs (
    id            TEXT PRIMARY KEY,           -- a UUID
    scheduler_run TEXT,                       -- Airflow's name for it, which its tasks and their retries share
    first_day     TEXT NOT NULL,
    last_day      TEXT NOT NULL,
    author        TEXT NOT NULL,
    engine        TEXT NOT NULL,
    active_at     INTEGER NOT NULL,           -- when a step last began
    awaited       TEXT NOT NULL DEFAULT '[]', -- JSON: the first sensors whose readings had not come at the last look
    awaited_count INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX runs_by_day ON runs (last_day, scheduler_run);
CREATE INDEX runs_by_activity ON runs (active_at);

-- A row for each try. The looks for exports share one.
CREATE TABLE steps (
    id         INTEGER PRIMARY KEY,
    run        TEXT NOT NULL REFERENCES runs,
    name       TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at   INTEGER,
    outcome    TEXT NOT NULL,
    cause      TEXT,
    process    INTEGER NOT NULL,
    sign       TEXT NOT NULL                  -- the file of var/running that its process keeps locked while it lives
);
CREATE INDEX steps_by_run ON steps (run);
CREATE INDEX steps_by_sign ON steps (sign);
CREATE INDEX steps_running ON steps (sign) WHERE outcome = 'running';
