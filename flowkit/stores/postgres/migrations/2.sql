-- A process with the app brings holds, failures and scheduled starts up to date once they are marked as due.
UPDATE flowkit.conversations SET due_at = 0
WHERE strpos(snapshot, '"schedules":[{') > 0 OR key IN (SELECT conversation FROM flowkit.interrupts WHERE status = 'open');

-- No clock ends a lease. It lapses when a process that has watched it go unrenewed sets `expires` to 'epoch'.
CREATE OR REPLACE FUNCTION flowkit.is_live(expires timestamptz, seconds float8) RETURNS boolean LANGUAGE sql AS $$
    SELECT expires > 'epoch'
$$;

-- One statement sees one state of the database, and this one deletes no arrival. So a message that is stored at the same
-- moment either stops the erasure or outlives it. `flowkit.erase` would delete that message.
CREATE FUNCTION flowkit.erase_unless_arrivals(wanted text, mine text) RETURNS boolean LANGUAGE sql AS $$
    SELECT flowkit.require_sync();
    WITH idle AS (SELECT WHERE NOT EXISTS (SELECT FROM flowkit.arrivals WHERE conversation_id = wanted)),
    released AS (DELETE FROM flowkit.leases WHERE conversation_id = wanted AND token = mine AND EXISTS (SELECT FROM idle)
        RETURNING conversation_id AS id),
    gone AS (DELETE FROM flowkit.conversations WHERE id = (SELECT id FROM released) RETURNING key),
    events AS (DELETE FROM flowkit.events WHERE conversation = (SELECT key FROM gone)),
    receipts AS (DELETE FROM flowkit.receipts WHERE conversation = (SELECT key FROM gone)),
    interrupts AS (DELETE FROM flowkit.interrupts WHERE conversation = (SELECT key FROM gone)),
    outbox AS (DELETE FROM flowkit.outbox WHERE conversation = (SELECT key FROM gone)),
    memories AS (DELETE FROM flowkit.memories WHERE conversation = (SELECT key FROM gone)),
    channel_data AS (DELETE FROM flowkit.channel_data WHERE conversation_id = (SELECT id FROM released))
    SELECT EXISTS (SELECT FROM idle)
        AND (EXISTS (SELECT FROM released) OR NOT EXISTS (SELECT FROM flowkit.conversations WHERE id = wanted));
$$;

-- A claim lasts a second. One that seems to last longer was made before the clock was set back, and does not count.
CREATE FUNCTION flowkit.is_claimed(until timestamptz) RETURNS boolean LANGUAGE sql AS $$
    SELECT coalesce(until BETWEEN now() AND now() + interval '2 s', false)
$$;

CREATE OR REPLACE FUNCTION flowkit.claim_due(moment bigint, most bigint, seconds float8) RETURNS SETOF text
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    RETURN QUERY UPDATE flowkit.arrivals SET claimed_until = now() + interval '1 s' WHERE position = ANY (ARRAY(
        SELECT a.position FROM flowkit.arrivals a WHERE NOT flowkit.is_claimed(a.claimed_until) AND NOT EXISTS (
            SELECT FROM flowkit.leases l WHERE l.conversation_id = a.conversation_id AND flowkit.is_live(l.expires, seconds))
        ORDER BY a.position LIMIT most FOR UPDATE SKIP LOCKED)) RETURNING conversation_id;
    RETURN QUERY UPDATE flowkit.conversations SET claimed_until = now() + interval '1 s' WHERE key = ANY (ARRAY(
        SELECT c.key FROM flowkit.conversations c
        WHERE c.due_at <= moment AND NOT flowkit.is_claimed(c.claimed_until) AND NOT EXISTS (
            SELECT FROM flowkit.leases l WHERE l.conversation_id = c.id AND flowkit.is_live(l.expires, seconds))
        ORDER BY c.due_at LIMIT most FOR UPDATE SKIP LOCKED)) RETURNING id;
END $$;

CREATE OR REPLACE FUNCTION flowkit.claim_deliveries(moment bigint, most bigint, channels text[]) RETURNS TABLE (id text, name text)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    RETURN QUERY UPDATE flowkit.outbox SET claimed_until = now() + interval '1 s' WHERE position = ANY (ARRAY(
        SELECT o.position FROM flowkit.outbox o
        WHERE o.channel = ANY (channels) AND o.due_at <= moment AND NOT flowkit.is_claimed(o.claimed_until)
        LIMIT most FOR UPDATE SKIP LOCKED))
    RETURNING (SELECT c.id FROM flowkit.conversations c WHERE c.key = conversation), channel;
END $$;
