-- What cleaning made of each sensor: its readings and those that are impossible, its days and those on which values
-- were held, and its last usable reading. Reads `readings`, and `dials` for the indexes.
SELECT sensor, count(raw), count(*) FILTER (reason = 'impossible'),
       count(DISTINCT time // 86400000000), count(DISTINCT time // 86400000000) FILTER (reason = 'held'),
       coalesce(max(time) FILTER (quality IN ('good', 'estimated')), 0)
FROM (FROM readings ANTI JOIN dials USING (sensor) UNION ALL BY NAME FROM dials)
GROUP BY sensor
