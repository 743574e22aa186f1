-- How many stamps can only have the day first, how many only the month, and one that could have either.
SELECT count(*) FILTER (a > 12 AND b <= 12),
       count(*) FILTER (b > 12 AND a <= 12),
       min(stamp) FILTER (a <= 12 AND b <= 12 AND a <> b)
FROM (SELECT stamp, a::INT AS a, b::INT AS b FROM stamp_parts WHERE length(a) IN (1, 2))
