-- A copy of the lake's results, by subject and then by day, so that years of one sector lie on a few pages.
-- A day is a number of days since 1970.

-- `version` is a digest of the commits that the day's rows were made from.
CREATE TABLE days (day INTEGER PRIMARY KEY, version TEXT NOT NULL);

-- `kind` is sector, sensor, or withheld for a meter that has become a customer's, and has no rows.
CREATE TABLE subjects (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (kind, name));

CREATE TABLE sector_days (
    subject         INTEGER NOT NULL,
    day             INTEGER NOT NULL,
    coverage        REAL NOT NULL,
    assessment      TEXT NOT NULL,
    volume_m3       REAL,
    mean_inflow_m3h REAL,
    night_flow_m3h  REAL,
    PRIMARY KEY (subject, day)
) WITHOUT ROWID;

-- A day on which a sensor sent nothing has no row.
CREATE TABLE sensor_days (
    subject  INTEGER NOT NULL,
    day      INTEGER NOT NULL,
    coverage REAL NOT NULL,
    usable   INTEGER NOT NULL,
    suspect  INTEGER NOT NULL,
    mean     REAL,
    low      REAL,
    high     REAL,
    PRIMARY KEY (subject, day)
) WITHOUT ROWID;
