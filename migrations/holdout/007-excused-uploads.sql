-- An invalid upload can be excused, and then uses no attempt. A generated column cannot be altered, so
-- `charge` is made again, with all that names it. No existing row's charge changes.
DROP TRIGGER tally_new_submission;
DROP TRIGGER tally_changed_submission;
DROP INDEX sealed_submissions;
ALTER TABLE submissions DROP COLUMN charge;

ALTER TABLE submissions ADD COLUMN excused INTEGER NOT NULL DEFAULT 0;
ALTER TABLE submissions ADD COLUMN charge TEXT AS (
  CASE
    WHEN dry_run OR excused THEN 'free'
    WHEN status = 'awaiting_upload' THEN 'held'
    WHEN status IN ('queued', 'reviewing', 'tested', 'rejected_cheating', 'unusable') THEN 'counted'
    WHEN status = 'invalid' OR derailed THEN 'attempt'
    ELSE 'free'
  END
);

CREATE INDEX sealed_submissions ON submissions (worker, charge) WHERE sealed;

CREATE TRIGGER tally_new_submission AFTER INSERT ON submissions BEGIN
  INSERT INTO submission_tallies VALUES (new.worker, new.status, new.charge, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER tally_changed_submission AFTER UPDATE OF status, derailed ON submissions BEGIN
  UPDATE submission_tallies SET count = count - 1
    WHERE worker = old.worker AND status = old.status AND charge = old.charge;
  INSERT INTO submission_tallies VALUES (new.worker, new.status, new.charge, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;
