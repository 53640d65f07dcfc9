INSERT INTO jobs (objective) VALUES (:objective);
UPDATE jobs SET state = 'running', worker = :client_id, lease_until = now() + interval '1 hour'
    WHERE id = (
        SELECT id FROM jobs WHERE state = 'ready' ORDER BY priority, id
        FOR UPDATE SKIP LOCKED LIMIT 1
    )
    RETURNING id AS job, objective AS briefing \gset
UPDATE jobs SET state = 'succeeded', result = 'Done' WHERE id = :job AND worker = :client_id;
