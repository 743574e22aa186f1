-- The hours in which a sensor was frozen, and at what value. Reads `hours` and `entries`.
--
-- Many sensors are rightly still: a pump that is off, a full tank, a coarse gauge behind a valve. A frozen one moved
-- freely, and then gave one value other than zero for `frozen_hours`.
WITH stepped AS (
    SELECT entry, hour, low, high, frozen_hours, measures,
           coalesce(low = high AND low = lag(low) OVER entry AND high = lag(high) OVER entry
                    AND hour - lag(hour) OVER entry <= 6 * 3_600_000_000, false) AS continues
    FROM hours JOIN entries USING (entry)
    WHERE judged AND frozen_hours IS NOT NULL AND low IS NOT NULL
    WINDOW entry AS (PARTITION BY entry ORDER BY hour)
),

runs AS (
    SELECT *, max(hour) FILTER (NOT continues) OVER (PARTITION BY entry ORDER BY hour) AS began
    FROM stepped SEMI JOIN (FROM stepped WHERE continues AND low <> 0) USING (entry)
),

still AS (
    SELECT entry, began, low AS value, measures, frozen_hours, list(hour ORDER BY hour) AS hours
    FROM runs
    WHERE low <> 0 AND hour - began < $longest::BIGINT
    GROUP BY ALL
    HAVING count(*) >= frozen_hours
),

frozen AS (
    SELECT s.entry, s.began, s.value, s.frozen_hours, s.hours
    FROM still s JOIN hours h ON s.entry = h.entry AND h.hour >= s.began - 18 * 3_600_000_000 AND h.hour < s.began
    GROUP BY s.entry, s.began, s.value, s.frozen_hours, s.hours, s.measures
    HAVING list_unique(max_by(h.low, h.hour, 6) || max_by(h.high, h.hour, 6)) >= 5
       AND (s.measures <> 'level' OR s.value < max(h.high))
)

-- The hours on either side have its first and last readings among others.
SELECT DISTINCT entry, value,
       unnest(if($hindsight, [began - 3_600_000_000] || hours, hours[frozen_hours:]) || [hours[-1] + 3_600_000_000]) AS hour
FROM frozen
