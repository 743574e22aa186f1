-- Each quarter of an hour is aggregated once, and then counted in its four windows.
WITH panes AS (
    SELECT time - time % 900000000 AS pane, sensor, sum(value) AS total, count(*) AS n, max(value) AS peak
    FROM readings
    WHERE measures = 'flow' AND time >= {start} - 2700000000 AND time < {end}
    GROUP BY 1, 2
),
windows AS (
    SELECT {explode}({array}(pane + 900000000, pane + 1800000000, pane + 2700000000, pane + 3600000000)) AS window_end,
           sensor, total, n, peak
    FROM panes
)
SELECT window_end, '{site}sensor/' || sensor AS iri, sum(total) / sum(n) AS mean, max(peak) AS peak
FROM windows
WHERE window_end > {start} AND window_end <= {end}
GROUP BY window_end, sensor
-- ORDER BY window_end, sensor
