-- What `init` froze, exactly as the benchmark's first commit has it.
CREATE TABLE terms (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  json TEXT NOT NULL
) STRICT;

-- The last amendment of a limit is in force. Its reason is in the audit log.
CREATE TABLE limit_amendments (
  seq INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  value REAL NOT NULL
) STRICT;

CREATE TABLE benchmark (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  head TEXT NOT NULL,
  -- The head before, until the branch is known to have moved on from it.
  moving_from TEXT,
  blocked_reason TEXT,
  verified_at TEXT
) STRICT;

-- What was found when each asset was last copied and searched for hidden tests.
CREATE TABLE assets (
  path TEXT PRIMARY KEY,
  -- Changes whenever the owner's file or folder does.
  stamp TEXT NOT NULL,
  name TEXT NOT NULL,
  size INTEGER NOT NULL,
  sha256 TEXT NOT NULL,
  withheld_reason TEXT
) STRICT;
