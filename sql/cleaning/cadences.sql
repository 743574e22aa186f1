-- How each sensor reported on each day: at a regular `step`, or irregularly, each value then holding for up to `hold`.
-- Reads `judged`, `days` and `entries`.
WITH gaps AS (
    SELECT entry, day, gap, count(*) AS times
    FROM judged
    WHERE is_own
    GROUP BY ALL
),

ranked AS (
    SELECT *, sum(times) FILTER (gap IS NOT NULL) OVER (PARTITION BY entry, day ORDER BY gap) AS up_to,
           sum(times) FILTER (gap IS NOT NULL) OVER (PARTITION BY entry, day) AS total
    FROM gaps
),

stepped AS (
    SELECT *, min(gap) FILTER (2 * up_to >= total) OVER today AS middle, min(gap) OVER today AS shortest,
           min(gap) FILTER (up_to >= 0.9 * total) OVER today AS long
    FROM ranked
    WINDOW today AS (PARTITION BY entry, day)
),

-- Neither holes nor jitter make a series irregular, or silence would pass for a steady value.
days_of AS (
    SELECT entry, day, long,
           shortest >= 900e6 AND bool_and(gap IS NULL OR steps_in(gap, shortest) IS NOT NULL) AS on_coarse_grid,
           if(on_coarse_grid, shortest, middle) AS usual,
           total < 3 OR on_coarse_grid OR sum(times) FILTER (gap BETWEEN 0.6 * middle AND 1.4 * middle) >= 0.75 * total
           OR (sum(times) FILTER (steps_in(gap, middle) = 1) >= 0.5 * total
               AND sum(times) FILTER (steps_in(gap, middle) > 0) >= 0.8 * total) AS is_regular
    FROM stepped
    GROUP BY entry, day, shortest, middle, long, total
)

SELECT entry, day, midnight, least(day_end, valid_until) AS day_end, least(usual, 3_600_000_000) AS step,
       CASE WHEN measures = 'volume' THEN 0
            ELSE coalesce(hold, if(is_regular IS FALSE, least(greatest(3 * long, 3_600_000_000), 12 * 3_600_000_000), 0)) END AS hold,
       judged AND measures <> 'volume' AND usual <= 1.1 * 3_600_000_000 AS fills
FROM (SELECT DISTINCT entry, day FROM judged) LEFT JOIN days_of USING (entry, day)
JOIN entries USING (entry) JOIN days USING (day)
