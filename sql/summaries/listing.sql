-- Every reading of a stream, so that an output can write what a sampler has kept.
WITH events AS ({events})

SELECT window_end, sensor, time, value, unit, quality, duration
FROM ({in_windows}) placed
