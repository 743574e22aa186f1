-- Each of `hours`, with the range that its sensor usually keeps to.
SELECT *, quantile_disc(low, 0.15) OVER around AS usual_low, quantile_disc(high, 0.85) OVER around AS usual_high,
       count(low) OVER around >= 3 AS is_known
FROM hours
WINDOW around AS (PARTITION BY entry ORDER BY hour
                  RANGE BETWEEN 86_400_000_000 PRECEDING AND if($hindsight, 86_400_000_000, 0) FOLLOWING EXCLUDE CURRENT ROW)
