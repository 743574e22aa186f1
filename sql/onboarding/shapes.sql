-- The shape of each sensor's values in one export, as delivered. Reads $table, which is `readings` or `dials`.
SELECT sensor, count(*), quantile_cont(raw, 0.05), median(raw), quantile_cont(raw, 0.95), max(raw),
       count(*) FILTER (rise > 0), count(*) FILTER (rise < 0),
       min(time), max(time), arg_min(raw, time), arg_max(raw, time), avg(raw), coalesce(quantile_disc(gap, 0.5), 0)
FROM (SELECT sensor, time, raw, raw - lag(raw) OVER sensor AS rise, time - lag(time) OVER sensor AS gap
      FROM query_table($table)
      WHERE raw IS NOT NULL
      WINDOW sensor AS (PARTITION BY sensor ORDER BY time))
GROUP BY sensor
