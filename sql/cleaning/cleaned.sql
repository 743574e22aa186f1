-- The cleaned readings, each with the seconds that it stands for in a mean. Reads `judged` and `cadences`.
WITH paced AS NOT MATERIALIZED (
    FROM judged JOIN cadences USING (entry, day)
),

-- A gap is short if it lacks at most three readings, or half an hour. It is filled on a straight line.
bridged AS (
    SELECT *, last_value(if(usable, {time: time, value: value}, NULL) IGNORE NULLS) OVER so_far AS before,
           first_value(if(usable, {time: time, value: value}, NULL) IGNORE NULLS) OVER to_come AS after
    FROM paced
    WHERE fills AND hold = 0
      AND (entry, day) IN (SELECT (entry, day) FROM paced WHERE reason IS NOT NULL OR gap > 1.5 * step)
    WINDOW so_far AS (PARTITION BY entry, day ORDER BY time),
           to_come AS (PARTITION BY entry, day ORDER BY time ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)
),

filled AS (
    SELECT entry, time + n * step AS filled_at, delivery, step, n, if(n = 0, value, NULL) AS raw,
           before.value + (after.value - before.value) * (filled_at - before.time) / (after.time - before.time) AS estimate,
           if(n = 0, reason, 'gap') AS cause
    FROM (SELECT *, unnest(range(if(reason IN ('impossible', 'spike'), 0, 1), greatest(1, round(gap / step)::BIGINT))) AS n
          FROM bridged
          WHERE after.time - before.time <= greatest(4.1 * step, 1800e6))
    WHERE filled_at >= midnight AND filled_at < day_end
),

-- An irregular series repeats its value at each quarter of an hour, so that no window has to look back for it.
held AS (
    SELECT *, unnest(range(next_step(greatest(time, midnight - 1), midnight - 900_000_000, 900_000_000),
                           least(time + gap, time + hold, day_end), 900_000_000)) AS held_at
    FROM paced
    WHERE hold > 0 AND usable AND time < day_end
)

-- A reading stands for the time until the next, within its hour or quarter. A regular series counts in whole steps.
SELECT entry, time, value, if(reason IS NULL, quality, 'suspect') AS quality, since, delivery, value AS raw, reason,
       if(hold > 0, least(gap, next_step(time, midnight, 900_000_000) - time),
          least(coalesce(steps_in(gap, step) * step, gap),
                next_step(next_step(time, midnight, 3_600_000_000) - 1, time, step) - time)) / 1e6 AS duration
FROM paced ANTI JOIN (SELECT entry, filled_at AS time FROM filled WHERE n = 0) USING (entry, time)
WHERE is_own
UNION ALL
SELECT entry, filled_at, estimate, 'filled', NULL, delivery, raw, cause, step / 1e6 FROM filled
UNION ALL
SELECT entry, held_at, value, 'estimated', NULL, delivery, NULL, 'held', least(time + gap - held_at, 900_000_000) / 1e6 FROM held
