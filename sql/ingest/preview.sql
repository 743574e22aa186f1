-- One file's readings as the lake would store them: of two for one instant, the one with the greater position holds.
SELECT series, time, value, quality, delivery
FROM delivered JOIN series USING (tag, unit)
QUALIFY row_number() OVER (PARTITION BY series.series, time ORDER BY position DESC) = 1
