-- The readings in [$start, $end) as rules see them: by sensor, in stored units, an index turned into volumes.
-- Reads `stored` (readings as delivered) and `bindings` (which sensor a series stood for, and when).
WITH bound AS NOT MATERIALIZED (
    SELECT b.*, epoch_us(s.time) AS time, s.value AS raw, s.quality, s.delivery
    FROM stored s
    JOIN bindings b ON s.series = b.series AND b.valid_from <= epoch_us(s.time) AND epoch_us(s.time) < b.valid_until
    WHERE s.time < make_timestamptz($end::BIGINT)
      AND s.time >= make_timestamptz($start::BIGINT - $look_back::BIGINT)
),

-- Only some sensors need their readings sorted: those with several tags, and those that count.
latest AS (
    SELECT *, raw * scale + shift AS value
    FROM bound
    WHERE needs_order
    QUALIFY row_number() OVER (PARTITION BY number, time ORDER BY delivery DESC, series DESC) = 1
),

-- A new entry in site.toml may be a new device, so no interval spans two of them.
paired AS (
    SELECT *, lag(time) OVER entry AS previous_time, value - lag(value) OVER entry AS rise,
           lag(quality) OVER entry AS previous_quality,
           least(if(time - lag(time, 2) OVER entry <= $look_back::BIGINT, lag(time) OVER entry - lag(time, 2) OVER entry, NULL),
                 if(time - lag(time, 3) OVER entry <= $look_back::BIGINT, lag(time, 2) OVER entry - lag(time, 3) OVER entry, NULL))
               AS usual_interval
    FROM latest
    WINDOW entry AS (PARTITION BY number, valid_from ORDER BY time)
),

-- An index that falls has rolled over if it came from the upper half of its dial. Otherwise it was reset.
measured AS (
    SELECT sensor, number, measures, time, delivery,
           CASE WHEN measures <> 'index' THEN value
                WHEN time - previous_time > $look_back::BIGINT THEN NULL
                WHEN rise >= 0 THEN round(rise, 9)
                WHEN -rise > rollover / 2 THEN round(rise + rollover, 9) END AS value,
           CASE WHEN measures = 'index' AND previous_quality IN ('suspect', 'filled') THEN previous_quality
                ELSE quality END AS quality,
           -- An index counts on through a gap. The volumes of a gap are lost, and the next covers its usual interval.
           CASE WHEN measures = 'volume' AND time - previous_time > 1.5 * usual_interval THEN time - usual_interval
                WHEN measures IN ('index', 'volume') AND time - previous_time <= $look_back::BIGINT
                THEN previous_time END AS since
    FROM paired
    UNION ALL BY NAME
    SELECT sensor, number, measures, time, delivery, raw * scale + shift AS value, quality
    FROM bound
    WHERE NOT needs_order
)

SELECT sensor, time, value, quality, if(measures = 'index', 'volume', measures) AS measures, since, delivery,
       (time // 1000 - $event_epoch_ms::BIGINT)::UBIGINT * $event_numbers::UBIGINT + number::UBIGINT AS event
FROM measured
WHERE time >= $start::BIGINT AND value IS NOT NULL
