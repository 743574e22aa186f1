-- Once compaction has moved a day's results: the folder of the commit that computed them, and when that was written.
ALTER TABLE days ADD COLUMN moved_from TEXT;
ALTER TABLE days ADD COLUMN committed_at INTEGER;

-- Compaction has dealt with the day, by moving it or by leaving it. Computing it again clears this.
ALTER TABLE days ADD COLUMN is_settled INTEGER NOT NULL DEFAULT 0;
