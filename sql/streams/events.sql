-- A file's events, from `stamps` (graph, time, arrival) and `parts` (graph, arrival, triples).
-- An event is late if its time is more than $lateness before the greatest that the file had given until then.
WITH stamped AS (
    SELECT graph, min(time) AS time, min(arrival) AS arrival FROM stamps GROUP BY graph
),

judged AS (
    SELECT *, time < max(time) OVER (ORDER BY arrival) - $lateness::BIGINT AS late FROM stamped
),

-- Few graphs come in several parts, and joining text is what DuckDB cannot spill to disk.
scattered AS (
    SELECT graph FROM parts GROUP BY graph HAVING count(*) > 1
),

graphs AS (
    SELECT graph, triples FROM parts ANTI JOIN scattered USING (graph)
    UNION ALL
    SELECT graph, string_agg(triples, '' ORDER BY arrival) FROM parts SEMI JOIN scattered USING (graph) GROUP BY graph
),

numbered AS (
    SELECT *, row_number() OVER (PARTITION BY late ORDER BY time, arrival) - 1 AS position FROM judged
)

SELECT late, position, time, graph, coalesce(triples, '') AS triples
FROM numbered LEFT JOIN graphs USING (graph)
ORDER BY late, position
