-- What a delivery held, even if it only repeated readings. JSON: the first and last id of each run of series.
ALTER TABLE deliveries ADD COLUMN series TEXT;

-- Its format, and in JSON the first names of its header.
ALTER TABLE deliveries ADD COLUMN format TEXT;
ALTER TABLE deliveries ADD COLUMN header TEXT;

-- Rises, across all deliveries, each time that one is read.
ALTER TABLE deliveries ADD COLUMN turn INTEGER;
UPDATE deliveries SET turn = id;
CREATE INDEX deliveries_by_turn ON deliveries (turn);
