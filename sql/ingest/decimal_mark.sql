-- How many cells can only have a decimal comma, how many only a decimal point, and the first that has a comma which
-- could be either. Reads `entries`.
WITH marked AS (
    SELECT line, text, regexp_full_match(text, '[-+]?[1-9]\d{0,2}[.,]\d{3}') AS either
    FROM entries
    WHERE regexp_full_match(text, '[-+−]?[\d\s\p{Zs}'']*[.,][\d.,]+')
)
SELECT count(*) FILTER (NOT either AND regexp_matches(text, '^[^,]*,\d+$|\..*\.')),
       count(*) FILTER (NOT either AND regexp_matches(text, '^[^.]*\.\d+$|,.*,')),
       arg_min(text, line) FILTER (either AND contains(text, ',')),
       min(line) FILTER (either AND contains(text, ','))
FROM marked
