-- Each draw is the reading with the least priority in the window, under priorities of its own.
WITH events AS ({events}),

-- Only the best of a pane can be the best of a window, so the others are never copied into theirs.
candidates AS (
    SELECT sensor, draw, min_by(time, priority) AS time, min(priority) AS priority
    FROM (SELECT sensor, time, draw, {priority} AS priority FROM events CROSS JOIN (SELECT {draws} AS draw) draws) tried
    GROUP BY sensor, draw, time - time % {pane}
),

drawn AS (
    SELECT window_end, sensor, draw, min_by(time, priority) AS time
    FROM ({in_windows}) placed
    GROUP BY window_end, sensor, draw
)

SELECT window_end, sensor, draw, time, value, unit, quality, duration
FROM drawn JOIN events USING (sensor, time)
