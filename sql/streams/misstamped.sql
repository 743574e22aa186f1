-- The first graph that has no time, or more than one.
SELECT graph, count(DISTINCT time) AS times
FROM (SELECT graph, time, arrival FROM stamps UNION ALL SELECT graph, NULL, arrival FROM parts)
GROUP BY graph
HAVING times <> 1
ORDER BY min(arrival)
LIMIT 1
