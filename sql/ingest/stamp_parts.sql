-- Each distinct stamp of `dated_rows`, taken apart by $pattern. The date is a, b, c in the order written.
SELECT stamp,
       unnest(regexp_extract(lower(stamp), $pattern,
                             ['a', 'b', 'c', 'hour', 'minute', 'second', 'fraction', 'half', 'zone']))
FROM (SELECT DISTINCT stamp FROM dated_rows)
