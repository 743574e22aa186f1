-- How far the pipeline's own records have been catalogued. Each value is JSON.
CREATE TABLE pipeline_marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- The version that each delivery of the manifest became, and in JSON arrays what it measures, customers' meters apart.
CREATE TABLE pipeline_deliveries (
    delivery INTEGER PRIMARY KEY,
    node     INTEGER NOT NULL REFERENCES nodes ON DELETE CASCADE,
    sensors  TEXT NOT NULL,
    sectors  TEXT NOT NULL
);
CREATE INDEX pipeline_deliveries_by_node ON pipeline_deliveries (node);

-- How many of a day's readings each delivery gives, at the last revision of that day that was seen.
CREATE TABLE pipeline_readings (
    day      TEXT NOT NULL,
    delivery INTEGER NOT NULL,
    revision TEXT NOT NULL,
    readings INTEGER NOT NULL,
    PRIMARY KEY (day, delivery)
) WITHOUT ROWID;
CREATE INDEX pipeline_readings_by_delivery ON pipeline_readings (delivery);
