-- A collection's own row speaks for all of its tasks.
CREATE TABLE contest (
  only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
  closed_at TEXT,
  standings_published INTEGER NOT NULL DEFAULT 0
) STRICT;

INSERT INTO contest (only_row) VALUES (1);

-- Grows with each choice of a final submission, so a worker's highest is its latest.
ALTER TABLE submissions ADD COLUMN chosen INTEGER;
ALTER TABLE submissions ADD COLUMN void_reason TEXT;

-- What a submission got on the private tests, under one revision of the terms.
CREATE TABLE final_results (
  submission TEXT NOT NULL REFERENCES submissions (id),
  revision INTEGER NOT NULL,
  result TEXT NOT NULL, -- JSON
  PRIMARY KEY (submission, revision)
) STRICT;

-- A measurement's score on each bootstrap sample of a set of tests, as doubles. It can be computed again.
CREATE TABLE resampled_scores (
  measurement TEXT PRIMARY KEY,
  tests TEXT NOT NULL, -- changes whenever the set or the terms do
  scores BLOB NOT NULL
) STRICT;

-- The private key that signs results. It is made when it is first needed.
CREATE TABLE signing_key (
  only_row INTEGER PRIMARY KEY CHECK (only_row = 1),
  jwk TEXT NOT NULL
) STRICT;
