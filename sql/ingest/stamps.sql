-- The wall-clock time of each stamp, to the millisecond, and its offset from UTC if it states one.
WITH numbers AS (
    SELECT stamp, zone, half, length(a) = 4 AS year_first,
           try_cast(a AS INT) AS a, try_cast(b AS INT) AS b, try_cast(c AS INT) AS c,
           coalesce(try_cast(hour AS INT), 0) AS hour,
           coalesce(try_cast(minute AS INT), 0) AS minute,
           coalesce(try_cast(second AS INT), 0) AS second,
           rpad(fraction[1:3], 3, '0')::INT AS millisecond,
           -- 2024011508 is a date and an hour run together, far more often than a second of 2034.
           CASE WHEN NOT regexp_full_match(stamp, '20[0-6]\d(0\d|1[0-2])[0-3]\d[0-2]\d')
                THEN try_cast(regexp_extract(stamp, '^(\d{9,10}|\d{12,13})(\.0+)?$', 1) AS BIGINT) END AS epoch
    FROM stamp_parts
),

fields AS (
    SELECT *,
           CASE WHEN year_first THEN a WHEN c < 100 THEN 2000 + c ELSE c END AS year,
           CASE WHEN year_first OR $day_first THEN b ELSE a END AS month,
           CASE WHEN year_first THEN c WHEN $day_first THEN a ELSE b END AS day,
           CASE half WHEN 'am' THEN hour % 12 WHEN 'pm' THEN hour % 12 + 12 ELSE hour END AS hour_of_day
    FROM numbers
)

SELECT stamp,
       CASE WHEN epoch IS NOT NULL THEN epoch_ms(if(epoch < 1e11, 1000 * epoch, epoch))
            -- 24:00 is the end of the day.
            WHEN minute < 60 AND second < 60 AND (hour < 24 OR (hour, minute, second) = (24, 0, 0))
                 AND year BETWEEN 1900 AND 2200
                 -- 24-01-15 has its year at either end.
                 AND NOT regexp_matches(stamp, '^\d\d-\d\d-\d\d\b')
            THEN try(make_date(year, month, day))
                 + to_milliseconds(1000 * (3600 * hour_of_day + 60 * minute + second) + millisecond) END AS wall_clock,
       CASE WHEN epoch IS NOT NULL OR zone IN ('z', 'utc', 'gmt') THEN 0
            WHEN zone = 'cet' THEN 60
            WHEN zone = 'cest' THEN 120
            WHEN zone <> '' THEN if(zone[1] = '-', -1, 1) * (60 * zone[2:3]::INT + if(length(zone) > 3, zone[-2:]::INT, 0))
       END AS offset_minutes
FROM fields
