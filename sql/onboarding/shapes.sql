-- The shape of each sensor's values in one export. Reads `readings`.
SELECT sensor, count(*), quantile_cont(value, 0.05), median(value), quantile_cont(value, 0.95), max(value),
       count(*) FILTER (rise > 0), count(*) FILTER (rise < 0),
       min(time), max(time), arg_min(value, time), arg_max(value, time)
FROM (SELECT sensor, time, value, value - lag(value) OVER (PARTITION BY sensor ORDER BY time) AS rise FROM readings)
GROUP BY sensor
