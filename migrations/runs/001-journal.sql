-- Snapshots of a library and of a task, each stored once however many runs use it.
CREATE TABLE snapshots (
  sha256 TEXT PRIMARY KEY,
  text TEXT NOT NULL
) STRICT;

-- `summary` and `detail` are JSON. Lists read only the first, which is small.
CREATE TABLE runs (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  loop TEXT NOT NULL,
  status TEXT NOT NULL,
  origin TEXT NOT NULL,
  subject TEXT,
  summary TEXT NOT NULL,
  detail TEXT NOT NULL
) STRICT;

CREATE INDEX runs_by_loop ON runs (loop, seq);
CREATE INDEX runs_by_status ON runs (status, seq);
CREATE INDEX runs_by_subject ON runs (subject, seq);

CREATE TABLE steps (
  run TEXT NOT NULL REFERENCES runs (id) ON UPDATE CASCADE,
  key TEXT NOT NULL,
  role TEXT NOT NULL,
  record TEXT NOT NULL,
  PRIMARY KEY (run, key)
) STRICT;

-- One row for each process that was started for a step: its JSON lines, gzipped.
CREATE TABLE transcripts (
  seq INTEGER PRIMARY KEY,
  run TEXT NOT NULL REFERENCES runs (id) ON UPDATE CASCADE,
  step TEXT NOT NULL,
  lines BLOB NOT NULL
) STRICT;

CREATE INDEX transcripts_by_step ON transcripts (run, step, seq);

CREATE TABLE stops (
  run TEXT NOT NULL REFERENCES runs (id) ON UPDATE CASCADE,
  step TEXT NOT NULL,
  digest TEXT NOT NULL,
  question TEXT NOT NULL,
  document TEXT NOT NULL,
  asked_at TEXT NOT NULL,
  answer TEXT,
  PRIMARY KEY (run, step, digest)
) STRICT;

CREATE TABLE cases (
  name TEXT PRIMARY KEY,
  run TEXT NOT NULL REFERENCES runs (id) ON UPDATE CASCADE,
  kind TEXT NOT NULL,
  note TEXT NOT NULL,
  -- A branch of `run` that got past the failure.
  fixed_by TEXT REFERENCES runs (id) ON UPDATE CASCADE,
  created_at TEXT NOT NULL
) STRICT;

CREATE INDEX cases_by_run ON cases (run);
