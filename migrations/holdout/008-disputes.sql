-- Tests that may be wrong. The owner decides each one.
CREATE TABLE disputes (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  -- The test's name, or the digests of a proposed input and answer. Nothing is disputed twice, so a decision stands.
  subject TEXT NOT NULL UNIQUE,
  -- Both are null for a proposed test, which was never added.
  layer TEXT,
  test_id TEXT,
  -- A derived test does not count while its dispute is open.
  is_derived INTEGER NOT NULL,
  status TEXT NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'upheld', 'dismissed')),
  raised_by TEXT NOT NULL,
  submission_id TEXT NOT NULL,
  reason TEXT NOT NULL,
  input TEXT NOT NULL,
  answers TEXT NOT NULL, -- JSON: [{by, answer}]
  created_at TEXT NOT NULL,
  decided_at TEXT,
  decision_reason TEXT
) STRICT;

CREATE INDEX open_disputes ON disputes (layer, test_id) WHERE status = 'open';
