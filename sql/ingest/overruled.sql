-- The readings of one file, `delivered`, for which it gives another value further down: how many, and the first few.
WITH disputed AS (
    SELECT tag, time, arg_max(value, position) AS kept, max(position) AS last
    FROM delivered
    GROUP BY tag, time
    HAVING min(value) < max(value)
)
SELECT position, last, tag, count(*) OVER ()
FROM delivered JOIN disputed USING (tag, time)
WHERE value <> kept
ORDER BY position
LIMIT $most
