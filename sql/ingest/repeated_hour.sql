-- Places the entries of `repeated`, whose local time came twice as the clocks went back. `value` is NULL if missing.
WITH ordered AS (
    SELECT *, early // $day AS night, if($newest_first, -row::BIGINT, row) AS position,
           coalesce(early <= max(early) OVER (PARTITION BY series, night ORDER BY position
                                              ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), false) AS goes_back
    FROM repeated
),

-- A stamp given twice is first the early one, then the late one. Where a file repeats itself, the late ones are those
-- that differ from the first. One given once is late if its series has already gone back.
placed AS (
    SELECT *, bool_or(goes_back) OVER (PARTITION BY series, night) AS is_told,
           CASE WHEN count(*) OVER stamp = 1 THEN bool_or(goes_back) OVER (PARTITION BY series, night ORDER BY position)
                WHEN count(*) OVER stamp > 2 AND min(value) OVER stamp < max(value) OVER stamp
                THEN value <> arg_min(value, position) OVER stamp
                ELSE 2 * rank() OVER (PARTITION BY series, early ORDER BY position) > count(*) OVER stamp END AS is_late
    FROM ordered
    WINDOW stamp AS (PARTITION BY series, early)
),

-- A series that never goes back follows the others, if the file is in time order. With no others, it is late if the
-- file begins in that hour and runs straight on to its $first other time.
nights AS (
    SELECT night, bool_or(is_told) AS has_turn, min(position) FILTER (is_late) AS turn,
           arg_min(early, position) FILTER (is_late) AS turn_stamp, list(DISTINCT early) FILTER (is_told AND NOT is_late) AS first_pass,
           -- The hours' rows then stand together, but for a few blank or bad ones.
           max(position) - min(position) + 1 <= 1.5 * count(DISTINCT position)
           AND max(position) FILTER (is_told AND NOT is_late) < turn AS in_time_order
    FROM placed
    GROUP BY night
)

SELECT series,
       if(CASE WHEN is_told THEN is_late
               WHEN has_turn THEN in_time_order AND (position >= turn OR early = turn_stamp AND early NOT IN first_pass)
               ELSE $first::BIGINT > late END, late, early) AS time,
       value, quality, row, line
FROM placed JOIN nights USING (night)
WHERE value IS NOT NULL
ORDER BY row
