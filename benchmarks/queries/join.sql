SELECT time - time % 3600000000 + 3600000000 AS window_end, '{site}sector/' || sector AS iri,
       count(*) AS n, avg(value) AS mean
FROM readings JOIN fleet USING (sensor)
WHERE measures = 'flow' AND time >= {start} AND time < {end}
GROUP BY 1, sector
-- ORDER BY window_end, sector
