CREATE TABLE service (
  only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
  owner_token_sha256 TEXT,
  queue_paused INTEGER NOT NULL DEFAULT 0
) STRICT;

INSERT INTO service (only_row) VALUES (1);

CREATE TABLE workers (
  seq INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE COLLATE NOCASE,
  token_sha256 TEXT UNIQUE, -- null while revoked
  budget INTEGER, -- null: the sheet's
  refills_daily INTEGER NOT NULL,
  granted_budget INTEGER NOT NULL DEFAULT 0,
  granted_attempts INTEGER NOT NULL DEFAULT 0,
  created_at TEXT NOT NULL
) STRICT;

CREATE TABLE submissions (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  worker TEXT NOT NULL REFERENCES workers (name),
  status TEXT NOT NULL,
  dry_run INTEGER NOT NULL,
  note TEXT,
  idempotency_key TEXT,
  upload_token_sha256 TEXT UNIQUE, -- null once spent
  expires_at TEXT NOT NULL,
  deliverable_sha256 TEXT,
  pruned INTEGER NOT NULL DEFAULT 0,
  waiting_for_owner INTEGER NOT NULL DEFAULT 0,
  derailed INTEGER NOT NULL DEFAULT 0,
  reason TEXT, -- for the worker
  cause TEXT, -- for the owner alone
  result TEXT, -- JSON: what was published, or what a dry run found
  created_at TEXT NOT NULL,
  uploaded_at TEXT,
  started_at TEXT,
  finished_at TEXT,

  -- What the submission costs its worker follows from its status, so it cannot be charged twice.
  charge TEXT NOT NULL AS (
    CASE
      WHEN dry_run THEN 'free'
      WHEN status = 'awaiting_upload' THEN 'held'
      WHEN status IN ('queued', 'reviewing', 'tested', 'rejected_cheating', 'unusable') THEN 'counted'
      WHEN status = 'invalid' OR derailed THEN 'attempt'
      ELSE 'free'
    END
  ),
  UNIQUE (worker, idempotency_key)
) STRICT;

CREATE INDEX submissions_by_worker ON submissions (worker, seq);
CREATE INDEX submissions_by_worker_and_time ON submissions (worker, dry_run, created_at);
CREATE INDEX submissions_by_worker_and_status ON submissions (worker, status, seq);
CREATE INDEX submissions_by_status ON submissions (status, seq);

-- Counts kept by triggers, so that a budget is read as quickly after years as on the first day.
CREATE TABLE submission_tallies (
  worker TEXT NOT NULL,
  status TEXT NOT NULL,
  charge TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (worker, status, charge)
) STRICT, WITHOUT ROWID;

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

-- How far through the audit log each webhook has been told.
CREATE TABLE webhook_cursors (
  url_sha256 TEXT PRIMARY KEY,
  audit_seq INTEGER NOT NULL
) STRICT;
