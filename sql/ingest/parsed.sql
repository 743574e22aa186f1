-- Each cell that holds a reading, or should: with its time and value, or with the reason that it has none.
-- Reads `entries` and `stamps`.
WITH timed AS NOT MATERIALIZED (
    FROM entries JOIN stamps USING (stamp)
),

-- When the clocks go back, an hour comes twice. A stamp given twice is first the early one, then the late one. One
-- given once is late if the file has already been further into the hour.
repeated AS (
    SELECT *,
           CASE WHEN count(*) OVER (PARTITION BY tag, early) > 1
                THEN rank() OVER (PARTITION BY tag, early ORDER BY position) * 2 > count(*) OVER (PARTITION BY tag, early)
                ELSE early < max(early) OVER (PARTITION BY tag, day ORDER BY position) END AS is_late
    FROM (SELECT *, if($newest_first, -line, line) AS position FROM timed WHERE early < late)
),

placed AS (
    SELECT line, place, tag, unit, declared, stamp, text, flag, day, problem, early AS time FROM timed WHERE (early < late) IS NOT TRUE
    UNION ALL
    SELECT line, place, tag, unit, declared, stamp, text, flag, day, problem, if(is_late, late, early) FROM repeated
),

valued AS (
    SELECT *, replace(text, '−', '-') AS signed, list_contains($comma_columns::INT[], place) AS comma,
           CASE WHEN NOT comma AND regexp_full_match(text, '-?\d+(\.\d+)?') THEN try_cast(text AS DOUBLE)
                WHEN comma AND regexp_full_match(signed, '[-+]?[1-9]\d{0,2}([\s\p{Zs}''’.]\d{3})+(,\d+)?')
                THEN replace(regexp_replace(signed, '[^-\d,]', '', 'g'), ',', '.')::DOUBLE
                WHEN NOT comma AND regexp_full_match(signed, '[-+]?[1-9]\d{0,2}([\s\p{Zs}''’,]\d{3})+(\.\d+)?')
                THEN regexp_replace(signed, '[^-\d.]', '', 'g')::DOUBLE
                WHEN regexp_full_match(signed, '[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?')
                THEN try_cast(replace(signed, ',', '.') AS DOUBLE) END AS value
    FROM placed
    WHERE NOT list_contains($missing, lower(text))
)

SELECT line, tag, unit, day::DATE AS day, time, value,
       CASE WHEN flag = '' OR list_contains($good, split_part(lower(strip_accents(flag)), ' (', 1)) THEN 'good'
            WHEN list_contains($estimated, lower(strip_accents(flag))) THEN 'estimated'
            WHEN lower(flag) = 'filled' THEN 'filled'
            ELSE 'suspect' END AS quality,
       CASE WHEN problem <> '' THEN format('"{}" {}', trim(stamp)[:40], problem)
            WHEN tag = '' THEN 'the row names no sensor. Fill it in.'
            -- Loggers write the greatest float for a failure.
            WHEN (abs(value) < 1e30) IS NOT TRUE
            THEN format('"{}" is not a number. Correct it, or leave the cell empty.', text[:40])
       END AS problem
FROM valued
-- A column that is no sensor's may hold remarks, and totals may stand below the readings.
WHERE (declared OR value IS NOT NULL)
  AND NOT (valued.problem <> '' AND regexp_matches(lower(stamp), '^(grand |sub|sous.)?(total|sum|somme|mean|average|moyenne|min|max)'))
