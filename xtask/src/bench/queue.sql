CREATE TABLE jobs (
    id bigserial PRIMARY KEY,
    objective text NOT NULL,
    priority int NOT NULL DEFAULT 2,
    state text NOT NULL DEFAULT 'ready',
    worker int,
    lease_until timestamptz,
    result text
);
CREATE INDEX ON jobs (priority, id) WHERE state = 'ready';
-- A small backlog, so that a claim never finds every ready row locked.
INSERT INTO jobs (objective) SELECT repeat('x', 200) FROM generate_series(1, 256);
