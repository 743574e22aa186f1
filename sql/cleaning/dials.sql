-- The indexes as their dials showed them, in place of their volumes. Reads `measured`.
SELECT entry, time, dial.value AS value, if(impossible, 'suspect', dial.quality) AS quality, NULL::BIGINT AS since, delivery,
       NULL::DOUBLE AS duration, dial.value AS raw, if(impossible, 'impossible', NULL) AS reason
FROM measured
WHERE dial IS NOT NULL
