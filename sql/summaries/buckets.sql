-- Each sensor's figures in each bucket. A reading weighs as long as it stands, but a volume is a total already.
WITH events AS ({events}),

weighed AS (
    SELECT *, CASE WHEN measures = 'volume' THEN 1e0 ELSE duration END AS weight
    FROM ({in_windows}) placed
    WHERE quality IN ('good', 'estimated')
),

-- The mean comes first, since the mean of squares less the square of the mean loses half of its digits.
centred AS (
    SELECT *, sum(value * weight) OVER bucket / nullif(sum(weight) OVER bucket, 0) AS centre
    FROM weighed
    WINDOW bucket AS (PARTITION BY window_end, sensor, measures)
)

SELECT window_end, sensor, count(*) AS count,
       greatest(min(value), least(max(value), coalesce(min(centre), avg(value)))) AS mean,
       min(value) AS min, max(value) AS max,
       CASE WHEN min(value) = max(value) THEN 0e0
            ELSE sqrt(sum(weight * (value - centre) * (value - centre)) / nullif(sum(weight), 0)) END AS stddev,
       CASE WHEN measures = 'volume' THEN sum(value) END AS sum,
       unit
FROM centred
GROUP BY window_end, sensor, measures, unit
