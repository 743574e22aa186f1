-- As chain.sql, among each sensor's last readings in the window.
WITH events AS ({events}),

latest AS (
    SELECT *, row_number() OVER (PARTITION BY window_end, sensor ORDER BY time DESC) AS age
    FROM ({in_windows}) placed
),

drawn AS (
    SELECT window_end, sensor, draw, min_by(time, {priority}) AS time
    FROM latest CROSS JOIN (SELECT {draws} AS draw) draws
    WHERE age <= {last}
    GROUP BY window_end, sensor, draw
)

SELECT window_end, sensor, draw, time, value, unit, quality, duration
FROM drawn JOIN events USING (sensor, time)
