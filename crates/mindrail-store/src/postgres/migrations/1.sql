-- A head of NULL marks a number that is reserved for a workspace. Every commit rewrites a head, so
-- pages are left mostly empty: then the new version stays in its page and the indexes are spared.
CREATE TABLE workspaces (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text COLLATE "C" NOT NULL UNIQUE,
    head text
) WITH (fillfactor = 20, vacuum_truncate = off);

CREATE TABLE token_hashes (
    sha256 text COLLATE "C" PRIMARY KEY,
    workspace bigint NOT NULL,
    token bigint NOT NULL
);

-- Every workspace's index. An entry is the workspace's number in three bytes, then its key.
-- Queues lose entries at their heads, where each scan starts and must step over the dead ones. So
-- a fixed count of those starts a vacuum, however large the table is, and it never skips the index.
CREATE TABLE lookups (entry bytea PRIMARY KEY) WITH (
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 20000,
    autovacuum_vacuum_cost_limit = 2000,
    vacuum_index_cleanup = on,
    vacuum_truncate = off
);
ALTER TABLE lookups ALTER entry SET STORAGE PLAIN;

-- Records. An id is the workspace's number times 2^40, plus the record's number.
-- Those that change leave room in their pages for new versions. Truncating would lock a table.
DO $$
DECLARE
    name text;
    fill integer;
BEGIN
    FOR name, fill IN VALUES
        ('agents', 80), ('checkpoints', 100), ('events', 100), ('goals', 80), ('leases', 70),
        ('policies', 80), ('receipts', 100), ('requests', 80), ('sessions', 50), ('tallies', 50),
        ('tasks', 70), ('tokens', 100)
    LOOP
        EXECUTE format(
            'CREATE TABLE %I (id bigint PRIMARY KEY, body bytea NOT NULL)
             WITH (fillfactor = %s, toast_tuple_target = 8160, vacuum_truncate = off)',
            name, fill
        );
        -- Rows are only ever found by id, so statistics on their bodies would be wasted work.
        EXECUTE format('ALTER TABLE %I ALTER body SET STATISTICS 0', name);
    END LOOP;
END
$$;
