SELECT time - time % 900000000 + 900000000 AS window_end, '{site}sensor/' || sensor AS iri, time, value AS flow
FROM readings
WHERE measures = 'flow' AND time >= {start} AND time < {end} AND value > 98
-- ORDER BY window_end, sensor, time
