-- Each sensor's day in brief. Reads `hours`, which also has the day before the first, and `day_hours`.
WITH daily AS (
    SELECT sensor, day, any_value(day_length) AS day_length, sum(usable) AS usable, sum(suspect) AS suspect,
           count(*) FILTER (usable > 0) AS usable_hours, bit_or(1::BIGINT << hour) AS heard,
           sum(mean * usable) / nullif(sum(usable), 0) AS mean,
           -- An hour's extremes include its suspect readings.
           min(if(suspect = 0, low, mean)) AS low, max(if(suspect = 0, high, mean)) AS high
    FROM hours JOIN day_hours USING (hour_end)
    WHERE sensor IS NOT NULL AND usable + suspect > 0
    GROUP BY sensor, day
),

-- A sensor that is read every six hours covers six with each reading. Its pace is its median pause in two days.
paced AS (
    SELECT today.*, (today.heard << coalesce(before.day_length, 0)) | coalesce(before.heard, 0) AS lately,
           -- Most sensors are heard hour after hour, and need no list.
           if(2 * bit_count(lately & (lately >> 1)) >= bit_count(lately), [0, 1],
              [n FOR n IN range(50) IF (lately >> n) & 1 = 1]) AS heard_at
    FROM daily today LEFT JOIN daily before ON before.sensor = today.sensor AND before.day = today.day - 1
)

SELECT sensor AS name, day,
       least(1, usable_hours * coalesce(list_median([heard_at[n + 1] - heard_at[n] FOR n IN range(1, len(heard_at))]),
                                        if(usable + suspect = 1, 25, 1)) / day_length) AS coverage,
       usable::BIGINT AS usable, suspect::BIGINT AS suspect, mean, low, high
FROM paced
WHERE day >= $first
ORDER BY sensor, day
