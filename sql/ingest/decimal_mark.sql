-- For each column of `entries`: how many cells can only have a decimal comma, how many only a decimal point, how many
-- are whole numbers, and the first, such as 1,250 or 1.250, whose mark could be either.
WITH marked AS (
    SELECT place, declared, line, text, regexp_full_match(text, '[-+]?[1-9]\d{0,2}[.,]\d{3}') AS either
    FROM entries
    WHERE regexp_full_match(text, '[-+−]?[\d\s\p{Zs}''.,]+')
)
SELECT place, declared,
       count(*) FILTER (NOT either AND regexp_matches(text, '^[^,]*,\d+$|^\d+(\.\d{3}){2,}$')),
       count(*) FILTER (NOT either AND regexp_matches(text, '^[^.]*\.\d+$|^\d+(,\d{3}){2,}$')),
       count(*) FILTER (NOT regexp_matches(text, '[.,]')),
       arg_min(text, line) FILTER (either),
       min(line) FILTER (either)
FROM marked
GROUP BY ALL
