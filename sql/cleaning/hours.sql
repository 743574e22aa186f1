-- Each sensor's hours in brief: all that a day's cleaning knows of other days. Reads `measured` and `days`.
SELECT entry, day, time - (time - midnight) % 3_600_000_000 AS hour,
       count(*) AS readings, count(level) AS usable, sum(time) AS times, min(level) AS low, max(level) AS high,
       min(time) AS first_time, arg_min_null(level, time) AS first_level,
       max(time) AS last_time, arg_max_null(level, time) AS last_level, max(delivery) AS delivery
FROM (SELECT *, level_of(value, quality, impossible, time, since) AS level FROM measured WHERE value IS NOT NULL)
JOIN days USING (day)
GROUP BY ALL
