-- One summary for each sector and day. Reads `days`, `sectors` (with their periods), `inflows` and `nights`.
WITH expected AS (
    SELECT DISTINCT sector, day, day_start, day_end, (day_end - day_start) / 3600e6 AS hours
    FROM days JOIN sectors ON valid_from < day_end AND day_start < valid_until
),

measured AS (
    SELECT sector, day, count(*) AS known_hours, avg(inflow_m3h) AS mean_inflow_m3h, sum(inflow_m3h) AS volume_m3
    FROM inflows ASOF JOIN days ON epoch_us("@end") > day_start
    WHERE isfinite(inflow_m3h)
    GROUP BY ALL
),

night AS (
    SELECT sector, day, avg(night_flow_m3h) AS night_flow_m3h
    FROM nights ASOF JOIN days ON epoch_us("@end") > day_start
    WHERE isfinite(night_flow_m3h)
    GROUP BY ALL
)

SELECT make_timestamptz(day_end) AS "@end", day, sector, hours,
       least(1, coalesce(known_hours, 0) / hours) AS coverage,
       CASE WHEN known_hours >= floor(hours) THEN 'final'
            WHEN known_hours >= hours / 2 THEN 'provisional'
            ELSE 'not_assessable' END AS assessment,
       -- With hours missing, the day's volume is unknown, not smaller.
       CASE WHEN assessment = 'final' THEN volume_m3 END AS volume_m3,
       CASE WHEN assessment <> 'not_assessable' THEN mean_inflow_m3h END AS mean_inflow_m3h,
       night_flow_m3h
FROM expected LEFT JOIN measured USING (sector, day) LEFT JOIN night USING (sector, day)
ORDER BY day, sector
