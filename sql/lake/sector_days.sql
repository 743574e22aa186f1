-- One summary for each sector and day. Reads `days`, `sectors` (with their periods), `inflows` and `nights`.
--
-- An inflow counts in the day of its interval. One that was closed by the next day's readings completes the summary
-- then, in a second row: `days` has each day as known at its own end, and as known a day later.
WITH served AS (
    SELECT sector, day, day_start, day_end, known_at,
           sum(least(day_end, valid_until) - greatest(day_start, valid_from)) / 3600e6 AS hours
    FROM days JOIN sectors ON valid_from < day_end AND day_start < valid_until
    GROUP BY sector, day, day_start, day_end, known_at
),

-- Over more than a day, an inflow would be a guess at each of them.
parts AS (
    SELECT sector, day, known_at, inflow_m3h, known_from > day_end AS is_late,
           (least(day_end, until) - greatest(day_start, since)) / 3600e6 AS hours
    FROM inflows JOIN days ON since < day_end AND day_start < until AND known_from <= known_at
    WHERE isfinite(inflow_m3h) AND until - since <= 25 * 3600e6
),

measured AS (
    SELECT sector, day, known_at, sum(hours) AS known_hours, sum(inflow_m3h * hours) AS volume, bool_or(is_late) AS revised
    FROM parts
    GROUP BY sector, day, known_at
),

night AS (
    SELECT sector, day, known_at, avg(night_flow_m3h) AS night_flow_m3h
    FROM nights JOIN days ON day_start < known_from AND known_from <= day_end
    WHERE isfinite(night_flow_m3h)
    GROUP BY sector, day, known_at
)

SELECT make_timestamptz(known_at) AS "@end", day, sector, hours,
       least(1, round(coalesce(known_hours, 0) / hours, 9)) AS coverage,
       CASE WHEN coverage = 1 THEN 'final' WHEN coverage >= 0.5 THEN 'provisional' ELSE 'not_assessable' END AS assessment,
       -- With hours missing, the day's volume is unknown, not smaller.
       CASE WHEN assessment = 'final' THEN volume END AS volume_m3,
       CASE WHEN assessment <> 'not_assessable' THEN volume / known_hours END AS mean_inflow_m3h,
       night_flow_m3h
FROM served LEFT JOIN measured USING (sector, day, known_at) LEFT JOIN night USING (sector, day, known_at)
WHERE known_at = day_end OR revised
ORDER BY known_at, day, sector
