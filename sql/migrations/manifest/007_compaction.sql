-- Once compaction has moved a day's results: the folder of the commit that computed them.
ALTER TABLE days ADD COLUMN moved_from TEXT;

-- When they were computed. A folder's own time is lost in a move or a restore.
ALTER TABLE days ADD COLUMN committed_at INTEGER;

-- Compaction has dealt with the day, by moving it or by leaving it. Computing it again clears this.
ALTER TABLE days ADD COLUMN is_settled INTEGER NOT NULL DEFAULT 0;
