-- A head of NULL marks a number that is reserved for a workspace.
CREATE TABLE workspaces (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, head TEXT) STRICT;

CREATE TABLE token_hashes (
    sha256 TEXT PRIMARY KEY,
    workspace INTEGER NOT NULL,
    token INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Every workspace's index. An entry is the workspace's number in three bytes, then its key.
CREATE TABLE lookups (entry BLOB PRIMARY KEY) STRICT, WITHOUT ROWID;

-- Records. An id is the workspace's number times 2^40, plus the record's number.
CREATE TABLE agents (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE checkpoints (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE events (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE goals (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE leases (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE policies (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE receipts (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE requests (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE sessions (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE tallies (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE tasks (id INTEGER PRIMARY KEY, body BLOB) STRICT;
CREATE TABLE tokens (id INTEGER PRIMARY KEY, body BLOB) STRICT;
