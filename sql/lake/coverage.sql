-- What each sensor sent on the day that starts at $midnight, and on the day before. Reads `readings`.
WITH sent AS (
    SELECT sensor, time >= $midnight::BIGINT AS today, count(*) AS readings,
           count(*) FILTER (quality IN ('good', 'estimated')) AS usable, max(time, 8) AS latest,
           histogram(reason) FILTER (reason <> 'held') AS faults,
           if(bool_or(reason = 'held'), sum(duration) FILTER (quality IN ('good', 'estimated')), NULL) AS held_seconds
    FROM readings
    WHERE reason IS DISTINCT FROM 'gap'
    GROUP BY ALL
),

-- A sensor's period is the median gap between its last few readings, which a hole among them does not move.
paced AS (
    SELECT *, list_median([latest[n] - latest[n + 1] FOR n IN range(1, len(latest))])::BIGINT AS period
    FROM sent
)

SELECT sensor,
       coalesce(max(usable) FILTER (today), 0) AS usable,
       coalesce(max(readings - usable) FILTER (today), 0) AS flagged,
       max(latest[1]) FILTER (today) AS last_reading,
       bool_or(NOT today) AS reported_before,
       coalesce(max(period) FILTER (today AND readings > 2), max(period) FILTER (NOT today), max(period)) AS period,
       any_value(faults) FILTER (today) AS faults,
       any_value(held_seconds) FILTER (today) AS held_seconds
FROM paced
GROUP BY sensor
