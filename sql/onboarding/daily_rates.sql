-- For each of $sensors and each UTC day: its mean rate in m3/h, if it is a meter, and in how many hours it has a
-- reading. Reads `readings`.
SELECT sensor, time // 86400000000 AS day,
       coalesce(avg(value) FILTER (measures = 'flow'),
                sum(value) FILTER (since < time) / (sum(time - since) FILTER (since < time) / 3600e6)) AS rate_m3h,
       count(DISTINCT time // 3600000000) AS hours
FROM readings
WHERE sensor IN (SELECT unnest($sensors::VARCHAR[])) AND quality IN ('good', 'estimated')
GROUP BY ALL
