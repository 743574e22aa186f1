-- Each reading of a day that is not sound, with the reason that it cannot be trusted, and the time of the next.
-- Reads `measured`, `hours`, `usual`, `frozen`, `sound`, `days` and `entries`.
--
-- A day is judged by itself, so that it comes out the same in any run. It is lent the last reading of the day before,
-- and with hindsight the first of the day after.
WITH own AS (
    SELECT m.entry, m.day, time, m.value, quality::ENUM('good', 'estimated', 'suspect', 'filled') AS quality, since, delivery,
           time - (time - midnight) % 3_600_000_000 AS hour, true AS is_own,
           CASE WHEN impossible THEN 'impossible' WHEN f.value = m.value THEN 'frozen'
           END::ENUM('impossible', 'frozen', 'spike') AS flag,
           if(flag IS NULL, level_of(m.value, quality, impossible, time, since), NULL) AS level
    FROM measured m ANTI JOIN sound USING (entry, day) JOIN days USING (day)
    LEFT JOIN (SELECT entry, hour AS frozen_hour, arg_min(value, value) AS value FROM frozen GROUP BY ALL) f
        ON f.entry = m.entry AND frozen_hour = time - (time - midnight) % 3_600_000_000
    WHERE m.value IS NOT NULL
),

lent AS (
    SELECT entry, day + 1 AS day, max(last_time) AS time, arg_max_null(last_level, hour) AS level,
           arg_max(delivery, hour) AS delivery
    FROM hours GROUP BY entry, hours.day
    UNION ALL
    SELECT entry, day - 1, min(first_time), arg_min_null(first_level, hour), arg_min(delivery, hour)
    FROM hours WHERE $hindsight GROUP BY entry, hours.day
),

sequenced AS (
    SELECT *, lead(time) OVER today AS next_time, lag(time) OVER today AS last_time,
           lag(level) OVER today AS before, lead(level) OVER today AS after
    FROM (FROM own
          UNION ALL BY NAME
          SELECT *, level AS value, false AS is_own
          FROM lent ANTI JOIN sound USING (entry, day)
          SEMI JOIN (FROM days WHERE midnight >= $start::BIGINT AND midnight < $end::BIGINT) USING (day))
    WINDOW today AS (PARTITION BY entry, day ORDER BY time)
),

-- A spike is one reading that lies farther outside the sensor's usual range than that range is wide, or a lone zero.
-- Its neighbours count in the range. So a step is no spike, however high: the next reading is up there too.
-- An hourly value is often a mean, which a glitch hardly moves. Pressure has to double, since an operator wants to hear
-- of its dips and surges. A volume may catch up on those before it, so only a huge one is doubted, but at once.
spiked AS (
    SELECT *, least(before, after, if(is_known, usual_low, NULL)) AS low,
           greatest(before, after, if(is_known, usual_high, NULL)) AS high,
           greatest(if(time - last_time > 1800e6, 3, 1) * (high - low),
                    if(is_known AND measures <> 'pressure', 0.25, 1) * greatest(abs(low), abs(high))) AS margin,
           judged AND is_own AND CASE
               WHEN measures = 'volume'
               THEN quality = 'good' AND before > 0 AND level > 20 * greatest(before, if(is_known, usual_high, NULL))
               ELSE before IS NOT NULL AND after IS NOT NULL AND (before, after) <> (0, 0)
                    AND (next_time - time <= 3600e6 OR $hindsight AND hold IS NULL AND next_time - time <= time - last_time)
                    AND (level > high + margin OR level < low - margin
                         OR level = 0 AND is_known AND low > 0.1 * high AND measures <> 'pressure') END AS is_spike
    FROM sequenced JOIN entries USING (entry)
    LEFT JOIN (SELECT entry, hour, usual_low, usual_high, is_known FROM usual) USING (entry, hour)
)

SELECT entry, day, time, value, quality, since, delivery, is_own, next_time - time AS gap,
       if(is_spike, 'spike', flag)::ENUM('impossible', 'frozen', 'spike', 'gap', 'held') AS reason,
       level IS NOT NULL AND is_spike IS NOT TRUE AS usable
FROM spiked
