-- When this worker's code was first given a hidden input. From then on, what its code prints is sealed.
ALTER TABLE workers ADD COLUMN saw_hidden_at TEXT;

ALTER TABLE submissions ADD COLUMN saw_hidden INTEGER NOT NULL DEFAULT 0;
ALTER TABLE submissions ADD COLUMN sealed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sealed_submissions ON submissions (worker, charge) WHERE sealed;

-- What a sealed install and its public examples printed, for the owner alone.
CREATE TABLE sealed_outputs (
  submission TEXT PRIMARY KEY REFERENCES submissions (id),
  output TEXT NOT NULL
) STRICT;

-- Earlier versions kept no such record, so any review that may have got past its install counts.
UPDATE submissions SET saw_hidden = 1 WHERE NOT dry_run AND started_at IS NOT NULL AND status != 'invalid';
UPDATE workers SET saw_hidden_at = (SELECT min(started_at) FROM submissions WHERE worker = name AND saw_hidden);

-- The moment from which a submission counts against a rate. A reservation can be renewed for ever,
-- so it counts until it is used, and then from its upload.
ALTER TABLE submissions ADD COLUMN counts_from TEXT AS (
  CASE WHEN status = 'awaiting_upload' THEN '9999-12-31T00:00:00.000Z' ELSE coalesce(uploaded_at, created_at) END
);
DROP INDEX submissions_by_worker_and_time;
CREATE INDEX submissions_by_worker_and_time ON submissions (worker, dry_run, counts_from);
