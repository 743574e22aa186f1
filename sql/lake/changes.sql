-- The delivered readings that change what the lake says. An export that repeats earlier days changes nothing in them.
-- Reads `delivered`, `stored` (the same days, as they are) and `series`, whose `owner` is common to a sensor's tags.
WITH latest AS (
    SELECT s.id AS series, s.contested, d.day, d.time, d.value, d.quality, d.delivery
    FROM delivered d JOIN series s USING (tag, unit)
    QUALIFY row_number() OVER (PARTITION BY s.id, d.time ORDER BY d.delivery DESC, d.position DESC) = 1
),

-- Where these deliveries have two tags for one sensor, even a repeat counts: it may undo the other tag's value.
in_force AS (
    SELECT stored.*
    FROM stored JOIN series s ON stored.series = s.id
    WHERE NOT s.contested
    QUALIFY row_number() OVER (PARTITION BY s.owner, time ORDER BY delivery DESC, s.id DESC) = 1
)

SELECT day, series, time, value, quality, delivery
FROM latest ANTI JOIN in_force USING (series, time, value, quality)
