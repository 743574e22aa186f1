-- The readings of one shelf once `changes` are applied to `stored`.
SELECT day, series, time, value, quality, delivery
FROM (FROM changes UNION ALL BY NAME FROM stored ANTI JOIN changes USING (series, time))
WHERE series IN (SELECT id FROM series WHERE customer = $customer)
ORDER BY time, series
