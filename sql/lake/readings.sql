-- The readings in [$start, $end) before cleaning: by sensor's entry, in stored units, an index turned into volumes.
-- Reads `stored` (readings as delivered) and `bindings` (which entry a series stood for, and when).
-- An index keeps its `dial`, and has no `value` where it gives no volume.
WITH bound AS NOT MATERIALIZED (
    SELECT b.*, s.day, epoch_us(s.time) AS time, s.value * scale + shift AS value, s.quality, s.delivery,
           has_codes AND s.value IN $failure_codes
               OR s.value * scale + shift NOT BETWEEN least_value AND greatest_value AS impossible
    FROM stored s
    JOIN bindings b ON s.series = b.series AND b.valid_from <= epoch_us(s.time) AND epoch_us(s.time) < b.valid_until
    WHERE s.time < make_timestamptz($end::BIGINT + if($hindsight, $look_back::BIGINT, 0))
      AND s.time >= make_timestamptz($start::BIGINT - $look_back::BIGINT)
      AND (needs_order OR epoch_us(s.time) >= $start::BIGINT)
),

-- Nothing below can see past five plain readings in a row. So for most meters, yesterday is all the history needed.
settled AS (
    SELECT entry
    FROM (SELECT entry, (time = lag(time) OVER entry
                         OR is_index AND (impossible OR value <= 0 OR quality = 'estimated' OR value < lag(value) OVER entry)
                        ) IS NOT TRUE AS is_plain
          FROM bound
          WHERE needs_order AND time >= $start::BIGINT - 86_400_000_000 AND time < $start::BIGINT
          WINDOW entry AS (PARTITION BY entry ORDER BY time))
    GROUP BY entry
    HAVING count(*) >= 5 AND bool_and(is_plain)
),

-- Only some sensors need their readings sorted: those with several tags, and those that count.
latest AS (
    FROM bound
    WHERE needs_order AND (time >= $start::BIGINT - 86_400_000_000 OR entry NOT IN (FROM settled))
    QUALIFY row_number() OVER (PARTITION BY entry, time ORDER BY delivery DESC, series DESC) = 1
),

-- A new entry in site.toml may be a new device, so nothing spans two of them. Without $hindsight, no day sees the next.
surrounded AS (
    SELECT *, lag(reading) OVER entry AS before, lead(reading) OVER entry AS after,
           lag(if(value > 0, reading, NULL) IGNORE NULLS) OVER entry AS last_count,
           lead(if(value > 0, reading, NULL) IGNORE NULLS) OVER entry AS next_count
    FROM (SELECT *, {day: day, time: time, value: value} AS reading FROM latest)
    WINDOW entry AS (PARTITION BY entry ORDER BY time)
),

-- An index cannot leave the way from the reading before to the one after: it was misread, or estimated too high.
-- Nor does it count while it stays at zero after a fall.
checked AS (
    SELECT * EXCLUDE (reading, before, after, last_count, next_count),
           is_index AND (impossible
               OR time - before.time <= $look_back::BIGINT AND ($hindsight OR after.day = day)
                  AND before.value <= after.value AND value NOT BETWEEN before.value AND after.value
               OR value = 0 AND time - last_count.time <= $look_back::BIGINT
                  AND (before.value = 0 OR ($hindsight OR next_count.day = day) AND last_count.value <= next_count.value)
           ) IS TRUE AS strays
    FROM surrounded
),

paired AS (
    SELECT *, lag(time) OVER entry AS time_1, lag(value) OVER entry AS value_1, lag(quality) OVER entry AS quality_1,
           if(time - lag(time, 2) OVER entry <= $look_back::BIGINT, lag(time, 2) OVER entry, NULL) AS time_2,
           if(time - lag(time, 3) OVER entry <= $look_back::BIGINT, lag(time, 3) OVER entry, NULL) AS time_3,
           if(time_2 IS NULL, NULL, lag(value, 2) OVER entry) AS value_2,
           if(time - lag(if(quality = 'estimated', NULL, time) IGNORE NULLS) OVER entry <= $look_back::BIGINT,
              lag(if(quality = 'estimated', NULL, value) IGNORE NULLS) OVER entry, 0) AS last_read,
           value - value_1 AS rise,
           least(time_1 - time_2, time_2 - time_3) AS usual_interval,
           -- The last reading of a day fell, and this one is back: it was no reset.
           coalesce(is_index AND value_1 < value_2 AND value_2 <= value
                    AND (value_1 > 0 AND value_1 + rollover - value_2 <= rollover / 10) IS NOT TRUE, false) AS resumes
    FROM checked
    WHERE NOT strays
    WINDOW entry AS (PARTITION BY entry ORDER BY time)
),

measured AS (
    SELECT entry, day, time, delivery, impossible, if(is_index, {value: value, quality: quality}, NULL) AS dial,
           CASE WHEN NOT is_index THEN value
                WHEN time - time_1 > $look_back::BIGINT THEN NULL
                WHEN resumes THEN round(value - value_2, 9)
                WHEN rise >= 0 THEN round(rise, 9)
                -- It has rolled over if that takes about its last volume, or little of the dial and does not end on zero.
                WHEN rise + rollover BETWEEN 0 AND least(rollover / 2, greatest(3 * (value_1 - value_2),
                                                                                if(value = 0 AND value_2 IS NOT NULL, 0, rollover / 10)))
                THEN round(rise + rollover, 9)
                -- An estimate that was too high is taken back, so that the volumes still add up to the dial.
                WHEN quality_1 = 'estimated' AND value >= last_read THEN round(rise, 9) END AS value,
           CASE WHEN is_index AND (quality = 'good' OR quality_1 IN ('suspect', 'filled')) THEN coalesce(quality_1, quality)
                ELSE quality END AS quality,
           -- An index counts on through a gap. The volumes of a gap are lost, and the next covers its usual interval.
           CASE WHEN resumes THEN time_2
                WHEN counts AND NOT is_index AND time - time_1 > 1.5 * usual_interval THEN time - usual_interval
                WHEN counts AND time - time_1 <= $look_back::BIGINT THEN time_1 END AS since
    FROM paired
    UNION ALL BY NAME
    SELECT entry, day, time, delivery, true AS impossible, {value: value, quality: quality} AS dial, quality FROM checked WHERE strays
    UNION ALL BY NAME
    SELECT entry, day, time, delivery, impossible, value, quality FROM bound WHERE NOT needs_order
)

FROM measured WHERE time >= $start::BIGINT AND time < $end::BIGINT
