-- The readings of `source` as rules see them. `entries` names their sensors.
SELECT sensor, time, value, quality::VARCHAR AS quality, measures, since, delivery,
       (time // 1000 - $event_epoch_ms::BIGINT)::UBIGINT * $event_numbers::UBIGINT + number::UBIGINT AS event,
       duration, raw, reason::VARCHAR AS reason
FROM source JOIN entries USING (entry)
WHERE value IS NOT NULL AND time >= $start::BIGINT AND time < $end::BIGINT
