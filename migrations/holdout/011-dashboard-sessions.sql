-- Who is signed in to the dashboard. A session holds only while the owner's token is the one that began it.
CREATE TABLE dashboard_sessions (
  token_sha256 TEXT PRIMARY KEY,
  owner_token_sha256 TEXT NOT NULL,
  ends_at TEXT NOT NULL
) STRICT;
