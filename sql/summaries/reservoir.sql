-- Each sensor's readings with the least priorities in each period. Every set of that size is as likely as any other.
WITH events AS ({events})

SELECT window_end, sensor, time, value, unit, quality, duration
FROM (
    SELECT *, row_number() OVER (PARTITION BY window_end, sensor ORDER BY {priority}) AS place
    FROM ({in_windows}) placed
) ranked
WHERE place <= {size}
