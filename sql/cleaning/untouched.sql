-- The readings of the days that are `sound`, in the columns of cleaned ones. Reads `measured`.
SELECT entry, time, value, quality, since, delivery, value AS raw, NULL::VARCHAR AS reason, step / 1e6 AS duration
FROM measured JOIN sound USING (entry, day)
WHERE value IS NOT NULL
