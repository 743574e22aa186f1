-- For each sensor that counts: its usual interval, and the share of the time that has no volume, which for an index
-- is when it fell. Reads `readings`.
SELECT sensor, median(time - since)::BIGINT, 1 - sum(time - since) / (max(time) - min(since))
FROM readings
WHERE since < time
GROUP BY sensor
