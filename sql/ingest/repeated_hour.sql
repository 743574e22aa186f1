-- Places the entries of `repeated`, whose local time came twice as the clocks went back. `value` is NULL if missing.
--
-- A stamp given twice is first the early one, then the late one. One given once is late if the file has already been
-- further into the hour, or if it begins in that hour and runs straight on to its $first other time.
-- Where a file repeats itself, the late ones are those that differ from the first.
WITH ordered AS (
    SELECT *, if($newest_first, -row::BIGINT, row) AS position,
           early <= max(early) OVER (PARTITION BY series, early // $day ORDER BY position
                                     ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS goes_back
    FROM repeated
),

placed AS (
    SELECT *,
           CASE WHEN count(*) OVER stamp = 1
                THEN early < max(early) OVER (PARTITION BY series, early // $day ORDER BY position)
                     OR coalesce($first::BIGINT > late AND bool_or(goes_back) OVER (PARTITION BY series) IS NOT TRUE, false)
                WHEN count(*) OVER stamp > 2 AND min(value) OVER stamp < max(value) OVER stamp
                THEN value <> arg_min(value, position) OVER stamp
                ELSE 2 * rank() OVER (PARTITION BY series, early ORDER BY position) > count(*) OVER stamp END AS is_late
    FROM ordered
    WINDOW stamp AS (PARTITION BY series, early)
)

SELECT series, if(is_late, late, early) AS time, value, quality, row, line
FROM placed
WHERE value IS NOT NULL
ORDER BY row
