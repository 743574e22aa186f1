-- The sensors' days that need no cleaning, with their step. Most are such, and their hours are enough to tell, which
-- saves sorting their readings. Reads `usual`, `frozen`, `days` and `entries`.
WITH beside AS (
    SELECT *, lag(last_time) OVER entry AS time_before, lead(first_time) OVER entry AS time_after,
           lag(day) OVER entry AS day_before, lead(day) OVER entry AS day_after,
           least(low, lag(last_level) OVER entry, lead(first_level) OVER entry) AS lowest,
           greatest(high, lag(last_level) OVER entry, lead(first_level) OVER entry) AS highest,
           greatest(usual_high - usual_low, 0.25 * greatest(abs(usual_low), abs(usual_high))) AS least_margin
    FROM usual
    WINDOW entry AS (PARTITION BY entry ORDER BY hour)
),

days_of AS (
    SELECT entry, day, sum(readings)::BIGINT AS total, min(first_time) AS opens, (max(last_time) - opens) // nullif(total - 1, 0) AS step,
           sum(times) AS time_sum,
           max(first_time - time_before) FILTER (day - day_before <= 1) AS gap_before,
           max(time_after - last_time) FILTER ($hindsight AND day_after - day = 1) AS gap_after
    FROM beside
    GROUP BY entry, day
    -- No hour has room for a spike: it moves too little, or keeps too close to the usual range.
    HAVING sum(usable) = total
       AND bool_and(coalesce(lowest > 0 AND highest - lowest <= if(is_known, 0.25, 1) * lowest
                             OR is_known AND high <= usual_high + least_margin AND low >= usual_low - least_margin
                                AND (low > 0 OR usual_low <= 0), false))
)

-- Evenly spaced readings have this sum of times.
SELECT entry, day, step
FROM days_of JOIN entries USING (entry) JOIN days USING (day)
ANTI JOIN (SELECT entry, day FROM usual SEMI JOIN frozen USING (entry, hour)) USING (entry, day)
WHERE coalesce(hold, 0) = 0 AND 3_600_000_000 % step = 0 AND coalesce(greatest(gap_before, gap_after), 0) <= step
  AND opens + total * step >= day_end AND time_sum = total::HUGEINT * opens + step::HUGEINT * total * (total - 1) // 2
