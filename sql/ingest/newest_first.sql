-- Whether time mostly runs backwards down the file.
SELECT coalesce(sum(sign(epoch(step))) < 0, false)
FROM (SELECT early - lag(early) OVER (PARTITION BY tag ORDER BY line) AS step FROM entries JOIN stamps USING (stamp))
