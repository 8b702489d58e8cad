-- A measurement is named by a key: a submission's id, or another for each rejudge.

-- Per-test results, many to a row. A row's tests share a layer and a block of positions.
CREATE TABLE result_chunks (
  measurement TEXT NOT NULL,
  layer TEXT NOT NULL,
  block INTEGER NOT NULL,
  -- Raw deflate of the JSON [[position, id, topic, outcome, metrics], ...].
  results BLOB NOT NULL
) STRICT;

CREATE INDEX result_chunks_by_block ON result_chunks (measurement, layer, block);

-- Running totals of the chunks, retired tests included. '' stands for no topic.
CREATE TABLE result_counts (
  measurement TEXT NOT NULL,
  layer TEXT NOT NULL,
  topic TEXT NOT NULL,
  outcome TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (measurement, layer, topic, outcome)
) STRICT, WITHOUT ROWID;

CREATE TABLE result_means (
  measurement TEXT NOT NULL,
  layer TEXT NOT NULL,
  name TEXT NOT NULL,
  mean REAL NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (measurement, layer, name)
) STRICT, WITHOUT ROWID;

-- What failing tests printed, cut short.
CREATE TABLE result_outputs (
  measurement TEXT NOT NULL,
  layer TEXT NOT NULL,
  position INTEGER NOT NULL,
  output TEXT,
  stderr TEXT,
  PRIMARY KEY (measurement, layer, position)
) STRICT;
