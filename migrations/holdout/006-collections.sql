-- A collection's own database has this schema too. It holds the workers and the tables below, and no terms.
CREATE TABLE tasks (
  seq INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  folder TEXT NOT NULL, -- relative to the collection
  served INTEGER NOT NULL, -- 0 for one that was skipped or removed, which is still hidden and keeps its place in the order
  after TEXT NOT NULL, -- JSON: the names of the tasks that come before it
  hidden TEXT NOT NULL, -- JSON: what no sandbox may see, relative to the collection
  needs_resume INTEGER NOT NULL DEFAULT 0 -- set before a task takes work, and cleared when it closes with none left
) STRICT;

-- JSON: the only tasks that the worker may use. Null: all.
ALTER TABLE workers ADD COLUMN tasks TEXT;

-- `entered`: the worker was given a task that has others before it, which closed those to it.
CREATE TABLE task_marks (
  worker TEXT NOT NULL REFERENCES workers (name),
  task TEXT NOT NULL,
  mark TEXT NOT NULL CHECK (mark IN ('entered', 'gave_up')),
  PRIMARY KEY (worker, mark, task)
) STRICT, WITHOUT ROWID;

-- The tokens that a project's workers had when it joined the collection. Each works for that task alone.
CREATE TABLE task_tokens (
  token_sha256 TEXT PRIMARY KEY,
  worker TEXT NOT NULL REFERENCES workers (name),
  task TEXT NOT NULL
) STRICT;
