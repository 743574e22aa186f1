-- What the operator did: `status`, `assign` or `note`. Only the first is a ruling, and the others repeat the status.
ALTER TABLE statuses ADD COLUMN act TEXT NOT NULL DEFAULT 'status';

-- The crew to which an `assign` gives the alert, or null if it takes it back.
ALTER TABLE statuses ADD COLUMN assignee TEXT;
CREATE INDEX assignments ON statuses (id) WHERE assignee IS NOT NULL;

-- For the watch, which looks for urgent alerts at each change.
CREATE INDEX alerts_by_recording ON alerts (recorded_at);
CREATE INDEX alerts_by_judgement ON alerts (judged_at);
