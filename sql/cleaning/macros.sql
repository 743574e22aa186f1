-- What is compared with a sensor's other readings: its value, or a volume's rate. Nothing if it cannot be used.
CREATE OR REPLACE TEMP MACRO level_of(value, quality, impossible, instant, since) AS
    CASE WHEN quality IN ('good', 'estimated') AND NOT impossible THEN value / coalesce((instant - since) / 3600e6, 1) END;

-- A logger's clock wanders, so a gap is a whole number of steps if it is within a tenth of a step of one.
CREATE OR REPLACE TEMP MACRO steps_in(gap, step) AS
    CASE WHEN gap > step / 2 AND abs(gap / step - round(gap / step)) <= 0.1 THEN round(gap / step)::BIGINT END;

-- The first multiple of a step after an instant, counted from another.
CREATE OR REPLACE TEMP MACRO next_step(instant, origin, step) AS instant - (instant - origin) % step + step;
