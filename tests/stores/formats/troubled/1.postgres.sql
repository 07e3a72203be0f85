SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA flowkit;
CREATE FUNCTION flowkit.add_arrival(wanted text, arrival text, record text, most bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    PERFORM flowkit.require_sync();
    IF (SELECT count(*) FROM flowkit.arrivals WHERE conversation_id = wanted) >= most THEN
        RETURN EXISTS (SELECT FROM flowkit.arrivals WHERE conversation_id = wanted AND id = arrival);
    END IF;
    INSERT INTO flowkit.arrivals (conversation_id, id, data) VALUES (wanted, arrival, record) ON CONFLICT DO NOTHING;
    RETURN true;
END $$;
CREATE FUNCTION flowkit.claim_deliveries(moment bigint, most bigint, channels text[]) RETURNS TABLE(id text, name text)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    RETURN QUERY UPDATE flowkit.outbox SET claimed_until = now() + interval '1 s' WHERE position = ANY (ARRAY(
        SELECT o.position FROM flowkit.outbox o
        WHERE o.channel = ANY (channels) AND o.due_at <= moment AND coalesce(o.claimed_until < now(), true)
        LIMIT most FOR UPDATE SKIP LOCKED))
    RETURNING (SELECT c.id FROM flowkit.conversations c WHERE c.key = conversation), channel;
END $$;
CREATE FUNCTION flowkit.claim_due(moment bigint, most bigint, seconds double precision) RETURNS SETOF text
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    RETURN QUERY UPDATE flowkit.arrivals SET claimed_until = now() + interval '1 s' WHERE position = ANY (ARRAY(
        SELECT a.position FROM flowkit.arrivals a WHERE coalesce(a.claimed_until < now(), true) AND NOT EXISTS (
            SELECT FROM flowkit.leases l WHERE l.conversation_id = a.conversation_id AND flowkit.is_live(l.expires, seconds))
        ORDER BY a.position LIMIT most FOR UPDATE SKIP LOCKED)) RETURNING conversation_id;
    RETURN QUERY UPDATE flowkit.conversations SET claimed_until = now() + interval '1 s' WHERE key = ANY (ARRAY(
        SELECT c.key FROM flowkit.conversations c
        WHERE c.due_at <= moment AND coalesce(c.claimed_until < now(), true) AND NOT EXISTS (
            SELECT FROM flowkit.leases l WHERE l.conversation_id = c.id AND flowkit.is_live(l.expires, seconds))
        ORDER BY c.due_at LIMIT most FOR UPDATE SKIP LOCKED)) RETURNING id;
END $$;
CREATE FUNCTION flowkit.commit_turn(wanted text, mine text, mark text, seconds double precision, given jsonb) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    owner bigint;
    moment bigint := given->'at';
    part integer := pg_backend_pid() % 32;
    item jsonb;
BEGIN
    PERFORM flowkit.require_sync();
    IF seconds IS NULL THEN
        DELETE FROM flowkit.leases WHERE conversation_id = wanted AND token = mine;
    ELSE
        UPDATE flowkit.leases SET expires = clock_timestamp() + seconds * interval '1 s'
        WHERE conversation_id = wanted AND token = mine;
    END IF;
    IF NOT FOUND THEN
        RETURN EXISTS (SELECT FROM flowkit.conversations WHERE id = wanted AND last_commit = mark);
    END IF;
    INSERT INTO flowkit.conversations AS c (id, user_id, status, seq, created_at, updated_at, due_at, snapshot, last_commit)
    VALUES (wanted, given->>'user_id', given->>'status', (given->>'seq')::bigint, moment, moment,
        (given->>'due_at')::bigint, given->>'snapshot', mark)
    ON CONFLICT (id) DO UPDATE SET user_id = excluded.user_id, status = excluded.status, seq = excluded.seq,
        updated_at = moment, due_at = excluded.due_at, snapshot = excluded.snapshot, last_commit = mark,
        claimed_until = NULL
    WHERE c.last_commit IS DISTINCT FROM mark
    RETURNING key INTO owner;
    IF NOT FOUND THEN
        RETURN true;
    END IF;
    INSERT INTO flowkit.events (conversation, seq, type, at, audience, data)
    SELECT owner, (e->0)::bigint, e->>1, (e->2)::bigint, e->>3, e->>4 FROM jsonb_array_elements(given->'events') e;
    IF given ? 'receipt' THEN
        item := given->'receipt';
        INSERT INTO flowkit.receipts VALUES (owner, item->>0, (item->1)::bigint, (item->2)::bigint, item->>3);
        DELETE FROM flowkit.arrivals WHERE conversation_id = wanted AND id = item->>0;
    END IF;
    IF given ? 'interrupts' THEN
        INSERT INTO flowkit.interrupts (id, conversation, status, audience, kind, queue, assignee, data)
        SELECT i->>0, owner, i->>1, i->>2, i->>3, i->>4, i->>5, i->>6
        FROM jsonb_array_elements(given->'interrupts') WITH ORDINALITY AS listed(i, place) ORDER BY place
        ON CONFLICT (id) DO UPDATE
        SET status = excluded.status, queue = excluded.queue, assignee = excluded.assignee, data = excluded.data;
    END IF;
    IF given ? 'deliveries' THEN
        PERFORM flowkit.enqueue(owner, (given->'deliveries')::json);
    END IF;
    -- Rows that conversations share come last, and in one order, so that no two commits deadlock.
    IF given ? 'memory' THEN
        FOR item IN SELECT jsonb_array_elements(given->'memory') LOOP
            IF item->>1 IS NULL THEN
                DELETE FROM flowkit.memories WHERE user_id = given->>'user_id' AND name = item->>0;
            ELSE
                INSERT INTO flowkit.memories VALUES (given->>'user_id', item->>0, owner, item->>1)
                ON CONFLICT (user_id, name) DO UPDATE SET conversation = owner, value = excluded.value;
            END IF;
        END LOOP;
    END IF;
    IF given ? 'interrupts' THEN
        INSERT INTO flowkit.inbox AS b VALUES (part, 1) ON CONFLICT (shard) DO UPDATE SET revision = b.revision + 1;
    END IF;
    IF given ? 'tallies' THEN
        INSERT INTO flowkit.tallies AS t
        SELECT n->>0, n->>1, n->>2, n->>3, part, (n->4)::bigint FROM jsonb_array_elements(given->'tallies') n
        ON CONFLICT (day, name, flow, detail, shard) DO UPDATE SET count = t.count + excluded.count;
    END IF;
    RETURN true;
END $$;
CREATE FUNCTION flowkit.enqueue(owner bigint, deliveries json) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    INSERT INTO flowkit.outbox (conversation, channel, due_at, data)
    SELECT owner, d->>0, coalesce((SELECT o.due_at FROM flowkit.outbox o
        WHERE o.conversation = owner AND o.channel = d->>0 ORDER BY o.position LIMIT 1), 0), d->>1
    FROM json_array_elements(deliveries) WITH ORDINALITY AS given(d, place) ORDER BY place;
END $$;
CREATE FUNCTION flowkit.erase(wanted text, mine text) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    owner bigint;
BEGIN
    PERFORM flowkit.require_sync();
    DELETE FROM flowkit.leases WHERE conversation_id = wanted AND token = mine;
    IF NOT FOUND THEN
        -- A first try may have done it, over a connection that was then cut.
        RETURN NOT EXISTS (SELECT FROM flowkit.conversations WHERE id = wanted);
    END IF;
    DELETE FROM flowkit.conversations WHERE id = wanted RETURNING key INTO owner;
    DELETE FROM flowkit.events WHERE conversation = owner;
    DELETE FROM flowkit.receipts WHERE conversation = owner;
    DELETE FROM flowkit.interrupts WHERE conversation = owner;
    DELETE FROM flowkit.outbox WHERE conversation = owner;
    DELETE FROM flowkit.arrivals WHERE conversation_id = wanted;
    DELETE FROM flowkit.channel_data WHERE conversation_id = wanted;
    DELETE FROM flowkit.memories WHERE conversation = owner;
    INSERT INTO flowkit.inbox AS b VALUES (pg_backend_pid() % 32, 1)
    ON CONFLICT (shard) DO UPDATE SET revision = b.revision + 1;
    RETURN true;
END $$;
CREATE FUNCTION flowkit.is_live(expires timestamp with time zone, seconds double precision) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT greatest(expires, pg_postmaster_start_time() + seconds * interval '1 s') > clock_timestamp()
$$;
CREATE FUNCTION flowkit.load(wanted text, message text) RETURNS json
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    RETURN (
        SELECT json_build_array(
            c.snapshot, c.seq, c.updated_at,
            (SELECT json_agg(json_build_array(i.id, i.data) ORDER BY i.position)
             FROM flowkit.interrupts i WHERE i.conversation = c.key AND i.status = 'open'),
            (SELECT json_build_array(r.first_seq, r.last_seq, r.interrupt_ids)
             FROM flowkit.receipts r WHERE r.conversation = c.key AND r.message_id = message))
        FROM flowkit.conversations c WHERE c.id = wanted);
END $$;
CREATE FUNCTION flowkit.release_lease(wanted text, mine text) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    DELETE FROM flowkit.leases WHERE conversation_id = wanted AND token = mine;
END $$;
CREATE FUNCTION flowkit.replace_delivery(place bigint, others json) RETURNS void
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    owner bigint;
BEGIN
    DELETE FROM flowkit.outbox WHERE position = place RETURNING conversation INTO owner;
    IF FOUND THEN
        PERFORM flowkit.enqueue(owner, others);
    END IF;
END $$;
CREATE FUNCTION flowkit.require_sync() RETURNS text
    LANGUAGE sql
    AS $$
    SELECT CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END
$$;
CREATE FUNCTION flowkit.take_lease(wanted text, mine text, seconds double precision, message text) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    INSERT INTO flowkit.leases AS l VALUES (wanted, mine, clock_timestamp() + seconds * interval '1 s')
    ON CONFLICT (conversation_id) DO UPDATE SET token = mine, expires = excluded.expires, stop = false
    WHERE l.token = mine OR NOT flowkit.is_live(l.expires, seconds);
    IF FOUND THEN
        RETURN json_build_array(true, flowkit.load(wanted, message));
    END IF;
    RETURN json_build_array(false, json_build_array(
        (SELECT extract(epoch FROM expires) FROM flowkit.leases WHERE conversation_id = wanted),
        coalesce((SELECT seq FROM flowkit.conversations WHERE id = wanted), 0)));
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE flowkit.about (
    version integer NOT NULL,
    copied text
);
CREATE TABLE flowkit.arrivals (
    "position" bigint NOT NULL,
    conversation_id text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    data text NOT NULL,
    claimed_until timestamp with time zone
);
ALTER TABLE flowkit.arrivals ALTER COLUMN "position" ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME flowkit.arrivals_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE flowkit.channel_data (
    name text NOT NULL COLLATE pg_catalog."C",
    conversation_id text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
);
CREATE TABLE flowkit.conversations (
    key bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    user_id text COLLATE pg_catalog."C",
    status text NOT NULL,
    seq bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    due_at bigint,
    snapshot text NOT NULL,
    last_commit text,
    claimed_until timestamp with time zone
)
WITH (fillfactor='80');
ALTER TABLE flowkit.conversations ALTER COLUMN key ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME flowkit.conversations_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE flowkit.events (
    conversation bigint NOT NULL,
    seq bigint NOT NULL,
    at bigint NOT NULL,
    type text NOT NULL,
    audience text NOT NULL,
    data text NOT NULL
);
CREATE TABLE flowkit.inbox (
    shard integer NOT NULL,
    revision bigint NOT NULL
)
WITH (fillfactor='20');
CREATE TABLE flowkit.interrupts (
    "position" bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    conversation bigint NOT NULL,
    status text NOT NULL,
    audience text NOT NULL,
    kind text NOT NULL,
    queue text,
    assignee text,
    data text NOT NULL
);
ALTER TABLE flowkit.interrupts ALTER COLUMN "position" ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME flowkit.interrupts_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE flowkit.leases (
    conversation_id text NOT NULL COLLATE pg_catalog."C",
    token text NOT NULL,
    expires timestamp with time zone NOT NULL,
    stop boolean DEFAULT false NOT NULL
);
CREATE TABLE flowkit.memories (
    user_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    conversation bigint NOT NULL,
    value text NOT NULL
);
CREATE TABLE flowkit.outbox (
    "position" bigint NOT NULL,
    conversation bigint NOT NULL,
    channel text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    due_at bigint NOT NULL,
    data text NOT NULL,
    claimed_until timestamp with time zone
);
ALTER TABLE flowkit.outbox ALTER COLUMN "position" ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME flowkit.outbox_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE flowkit.receipts (
    conversation bigint NOT NULL,
    message_id text NOT NULL COLLATE pg_catalog."C",
    first_seq bigint NOT NULL,
    last_seq bigint NOT NULL,
    interrupt_ids text NOT NULL
);
CREATE TABLE flowkit.tallies (
    day text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    flow text NOT NULL COLLATE pg_catalog."C",
    detail text NOT NULL COLLATE pg_catalog."C",
    shard integer DEFAULT 0 NOT NULL,
    count bigint NOT NULL
)
WITH (fillfactor='50');
INSERT INTO flowkit.about VALUES (1, NULL);
INSERT INTO flowkit.conversations VALUES (1, 'raised', NULL, 'held', 22, 1740996000000000, 1740996000000000, NULL, '{"v":1,"data":{"agent":"support","tasks":[{"runs":[{"flow":"refund","definition":"600588736cca44af3b70899d","node":"receipt","values":{"token":{"$secret":"1umqPJc9BkkD54vlQowEvvuxJO4hGqLRyKAY5dXZ/aJsmFmBO9cJ1XO1Xa3+SsQv"},"order_id":"AB-1234","amount":"14"},"given":{"order_id":"AB-1234","amount":"14"},"trail":[{"node":"token","digest":"bf78e4a953b40eee238ca2e9"},{"node":"claim"},{"node":"check"}],"failed":["receipt"]}]}],"memory":{"visits":1},"began":"2025-03-03","outcome":"handed_off"}}', 'e804607e5c0d90c4 5', NULL);
INSERT INTO flowkit.conversations VALUES (7, 'given up', NULL, 'held', 25, 1740996000000000, 1740996000000000, NULL, '{"v":1,"data":{"agent":"support","tasks":[{"runs":[{"flow":"refund","definition":"600588736cca44af3b70899d","node":"receipt","values":{"token":{"$secret":"lsBgRoP1Jauslw2r+Fzxzfpk+AS+SugeO7GcmBApPrzin7vJ9oOZoTyW3eMUSN5H"},"order_id":"AB-1234","amount":"13"},"given":{"order_id":"AB-1234","amount":"13"},"trail":[{"node":"token","digest":"bf78e4a953b40eee238ca2e9"},{"node":"claim"},{"node":"check"}],"intent":{"id":"call_d4a779794ee33e8429e28dbb","tool":"pay","arguments":{"order_id":"AB-1234","amount":"13","token":{"$secret":"lsBgRoP1Jauslw2r+Fzxzfpk+AS+SugeO7GcmBApPrzin7vJ9oOZoTyW3eMUSN5H"}},"attempts":1,"finished":true},"decisions":1}]}],"memory":{"visits":1},"began":"2025-03-03","outcome":"handed_off"}}', '4399754f6a20ce69 16', NULL);
INSERT INTO flowkit.conversations VALUES (13, 'silent', NULL, 'active', 13, 1740996000000000, 1740996000000000, NULL, '{"v":1,"data":{"agent":"support","tasks":[{"runs":[{"flow":"refund","definition":"600588736cca44af3b70899d","node":"claim","values":{"token":{"$secret":"TzIklQSBrT9rUYwU0yZAHEYrrQW4dm7VlsPU8E6kKBksfq+e/7vVT4BttcATtG/j"}},"given":{"order_id":"AB-1234"},"trail":[{"node":"token","digest":"bf78e4a953b40eee238ca2e9"}],"question":{"kind":"fields","text":"How much?","fields":["amount"],"seq":10}}]}],"schedules":[{"flow":"reminder","at":"2025-03-04T10:00:00Z","values":{"order_id":"CD-5678","amount":1}}],"memory":{"visits":1},"began":"2025-03-03","asked":[{"day":"2025-03-03","flow":"refund","node":"claim","question":"amount"}]}}', 'dde99ac2a639decf 17', NULL);
INSERT INTO flowkit.events VALUES (1, 1, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"I want a refund"}');
INSERT INTO flowkit.events VALUES (1, 2, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"PIN?"}');
INSERT INTO flowkit.events VALUES (1, 3, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (1, 4, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"**********"}');
INSERT INTO flowkit.events VALUES (1, 5, 1740996000000000, 'tool_call', 'staff', '{"tool":"log_in","tool_call_id":"call_e43e5fdfc2d42cea5973b47b","node":"account","arguments":{"pin":"**********"}}');
INSERT INTO flowkit.events VALUES (1, 6, 1740996000000000, 'tool_result', 'staff', '{"tool":"log_in","tool_call_id":"call_e43e5fdfc2d42cea5973b47b","status":"ok","result":"**********"}');
INSERT INTO flowkit.events VALUES (1, 7, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"Which order?"}');
INSERT INTO flowkit.events VALUES (1, 8, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (1, 9, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"AB-1234"}');
INSERT INTO flowkit.events VALUES (1, 10, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"How much?"}');
INSERT INTO flowkit.events VALUES (1, 11, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (1, 12, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"14"}');
INSERT INTO flowkit.events VALUES (1, 13, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"Refund 14 for AB-1234?","choices":["Yes","No"]}');
INSERT INTO flowkit.events VALUES (1, 14, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (1, 15, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"yes"}');
INSERT INTO flowkit.events VALUES (1, 16, 1740996000000000, 'tool_call', 'staff', '{"tool":"pay","tool_call_id":"call_c792fb867552d7f185689292","node":"receipt","arguments":{"order_id":"AB-1234","amount":"14","token":"**********"}}');
INSERT INTO flowkit.events VALUES (1, 17, 1740996000000000, 'tool_result', 'staff', '{"tool":"pay","tool_call_id":"call_c792fb867552d7f185689292","status":"error","text":"TimeoutError"}');
INSERT INTO flowkit.events VALUES (1, 18, 1740996000000000, 'error', 'staff', '{"text":"TimeoutError","flow":"refund","node":"receipt","tool":"pay","error":"TimeoutError","trace":["anyio/to_thread.py:65 in run_sync","anyio/_backends/_asyncio.py:2779 in run_sync_in_worker_thread","anyio/_backends/_asyncio.py:1124 in run","flowkit/engine/invoke.py:174 in _as_a_request","tests/support/stored.py:48 in pay"]}');
INSERT INTO flowkit.events VALUES (1, 19, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"Sorry, something went wrong on my side. I''m passing you to a person on our team."}');
INSERT INTO flowkit.events VALUES (1, 20, 1740996000000000, 'handoff', 'staff', '{"source":"support","target":"human","reason":"error in flow ''refund'' at ''receipt'': TimeoutError"}');
INSERT INTO flowkit.events VALUES (1, 21, 1740996000000000, 'interrupt', 'staff', '{"interrupt_id":"int_520bcd80776e5e52","kind":"handoff","text":"error in flow ''refund'' at ''receipt'': TimeoutError"}');
INSERT INTO flowkit.events VALUES (1, 22, 1740996000000000, 'done', 'customer', '{"status":"held"}');
INSERT INTO flowkit.events VALUES (7, 1, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"I want a refund"}');
INSERT INTO flowkit.events VALUES (7, 2, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"PIN?"}');
INSERT INTO flowkit.events VALUES (7, 3, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (7, 4, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"**********"}');
INSERT INTO flowkit.events VALUES (7, 5, 1740996000000000, 'tool_call', 'staff', '{"tool":"log_in","tool_call_id":"call_a714b63df5016580fc2d924d","node":"account","arguments":{"pin":"**********"}}');
INSERT INTO flowkit.events VALUES (7, 6, 1740996000000000, 'tool_result', 'staff', '{"tool":"log_in","tool_call_id":"call_a714b63df5016580fc2d924d","status":"ok","result":"**********"}');
INSERT INTO flowkit.events VALUES (7, 7, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"Which order?"}');
INSERT INTO flowkit.events VALUES (7, 8, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (7, 9, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"AB-1234"}');
INSERT INTO flowkit.events VALUES (7, 10, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"How much?"}');
INSERT INTO flowkit.events VALUES (7, 11, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (7, 12, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"13"}');
INSERT INTO flowkit.events VALUES (7, 13, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"Refund 13 for AB-1234?","choices":["Yes","No"]}');
INSERT INTO flowkit.events VALUES (7, 14, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (7, 15, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"yes"}');
INSERT INTO flowkit.events VALUES (7, 16, 1740996000000000, 'tool_call', 'staff', '{"tool":"pay","tool_call_id":"call_d4a779794ee33e8429e28dbb","node":"receipt","arguments":{"order_id":"AB-1234","amount":"13","token":"**********"}}');
INSERT INTO flowkit.events VALUES (7, 17, 1740996000000000, 'tool_result', 'staff', '{"tool":"pay","tool_call_id":"call_d4a779794ee33e8429e28dbb","status":"unknown","text":"it was ended by CancelledError"}');
INSERT INTO flowkit.events VALUES (7, 18, 1740996000000000, 'interrupt', 'staff', '{"interrupt_id":"int_15b97231305127e3","kind":"failure","tool_call_id":"call_d4a779794ee33e8429e28dbb","text":"The outcome of pay is unknown: it was ended by CancelledError. It may or may not have happened. Look for it in the system that it calls (idempotency key call_d4a779794ee33e8429e28dbb)."}');
INSERT INTO flowkit.events VALUES (7, 19, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"I couldn''t confirm whether that went through, so I''ve asked a colleague to check. There''s no need to try again."}');
INSERT INTO flowkit.events VALUES (7, 20, 1740996000000000, 'done', 'customer', '{"status":"waiting"}');
INSERT INTO flowkit.events VALUES (13, 1, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"I want a refund"}');
INSERT INTO flowkit.events VALUES (13, 2, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"PIN?"}');
INSERT INTO flowkit.events VALUES (13, 3, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (13, 4, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"**********"}');
INSERT INTO flowkit.events VALUES (13, 5, 1740996000000000, 'tool_call', 'staff', '{"tool":"log_in","tool_call_id":"call_90997705805c24bd3e0bfaa4","node":"account","arguments":{"pin":"**********"}}');
INSERT INTO flowkit.events VALUES (13, 6, 1740996000000000, 'tool_result', 'staff', '{"tool":"log_in","tool_call_id":"call_90997705805c24bd3e0bfaa4","status":"ok","result":"**********"}');
INSERT INTO flowkit.events VALUES (13, 7, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"Which order?"}');
INSERT INTO flowkit.events VALUES (13, 8, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (13, 9, 1740996000000000, 'message', 'customer', '{"role":"customer","text":"AB-1234"}');
INSERT INTO flowkit.events VALUES (13, 10, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"How much?"}');
INSERT INTO flowkit.events VALUES (13, 11, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.events VALUES (7, 21, 1740996000000000, 'answered', 'staff', '{"interrupt_id":"int_15b97231305127e3","kind":"failure","status":"answered","verdict":"fail"}');
INSERT INTO flowkit.events VALUES (7, 22, 1740996000000000, 'message', 'customer', '{"role":"bot","text":"I''m passing you to a person on our team."}');
INSERT INTO flowkit.events VALUES (7, 23, 1740996000000000, 'handoff', 'staff', '{"source":"support","target":"human","reason":"pay failed, and staff gave up"}');
INSERT INTO flowkit.events VALUES (7, 24, 1740996000000000, 'interrupt', 'staff', '{"interrupt_id":"int_3dc8f848046510d4","kind":"handoff","text":"pay failed, and staff gave up"}');
INSERT INTO flowkit.events VALUES (7, 25, 1740996000000000, 'done', 'customer', '{"status":"held"}');
INSERT INTO flowkit.events VALUES (13, 12, 1740996000000000, 'note', 'staff', '{"text":"Flow ''reminder'' is scheduled for 2025-03-04 10:00 UTC."}');
INSERT INTO flowkit.events VALUES (13, 13, 1740996000000000, 'done', 'customer', '{"status":"active"}');
INSERT INTO flowkit.inbox VALUES (10, 1);
INSERT INTO flowkit.inbox VALUES (9, 3);
INSERT INTO flowkit.interrupts VALUES (1, 'int_520bcd80776e5e52', 1, 'open', 'staff', 'handoff', NULL, NULL, '{"v":1,"data":{"id":"int_520bcd80776e5e52","conversation_id":"raised","kind":"handoff","message":"error in flow ''refund'' at ''receipt'': TimeoutError","created_at":"2025-03-03T10:00:00Z","verdicts":["resume","continue"],"flow":"refund","values":{"order_id":"AB-1234","amount":"14","token":"**********"},"recent":[{"role":"customer","text":"I want a refund"},{"role":"bot","text":"PIN?"},{"role":"customer","text":"**********"},{"role":"bot","text":"Which order?"},{"role":"customer","text":"AB-1234"},{"role":"bot","text":"How much?"},{"role":"customer","text":"14"},{"role":"bot","text":"Refund 14 for AB-1234?"},{"role":"customer","text":"yes"},{"role":"bot","text":"Sorry, something went wrong on my side. I''m passing you to a person on our team."}],"cause":"error"}}');
INSERT INTO flowkit.interrupts VALUES (2, 'int_15b97231305127e3', 7, 'answered', 'staff', 'failure', NULL, NULL, '{"v":1,"data":{"id":"int_15b97231305127e3","conversation_id":"given up","kind":"failure","message":"The outcome of pay is unknown: it was ended by CancelledError. It may or may not have happened. Look for it in the system that it calls (idempotency key call_d4a779794ee33e8429e28dbb).","created_at":"2025-03-03T10:00:00Z","status":"answered","response_schema":{"type":"string"},"flow":"refund","values":{"order_id":"AB-1234","amount":"13","token":"**********"},"tool":"pay","tool_call_id":"call_d4a779794ee33e8429e28dbb","arguments":{"order_id":"AB-1234","amount":"13","token":"**********"},"unknown_outcome":true,"verdict":"fail","answered_at":"2025-03-03T10:00:00Z"}}');
INSERT INTO flowkit.interrupts VALUES (4, 'int_3dc8f848046510d4', 7, 'open', 'staff', 'handoff', NULL, NULL, '{"v":1,"data":{"id":"int_3dc8f848046510d4","conversation_id":"given up","kind":"handoff","message":"pay failed, and staff gave up","created_at":"2025-03-03T10:00:00Z","verdicts":["resume","continue"],"flow":"refund","values":{"order_id":"AB-1234","amount":"13","token":"**********"},"recent":[{"role":"bot","text":"PIN?"},{"role":"customer","text":"**********"},{"role":"bot","text":"Which order?"},{"role":"customer","text":"AB-1234"},{"role":"bot","text":"How much?"},{"role":"customer","text":"13"},{"role":"bot","text":"Refund 13 for AB-1234?"},{"role":"customer","text":"yes"},{"role":"bot","text":"I couldn''t confirm whether that went through, so I''ve asked a colleague to check. There''s no need to try again."},{"role":"bot","text":"I''m passing you to a person on our team."}],"cause":"other"}}');
INSERT INTO flowkit.outbox VALUES (1, 1, '', 0, 0, '{"v":1,"data":{"id":"dlv_624a2eac34cf78c8f397064f","conversation_id":"raised","audience":"staff","text":"Conversation raised needs a person: error in flow ''refund'' at ''receipt'': TimeoutError\nFlow: refund\n  order_id = \"AB-1234\"\n  amount = \"14\"\n  token = \"**********\"\nRecent messages:\n  customer: I want a refund\n  bot: PIN?\n  customer: **********\n  bot: Which order?\n  customer: AB-1234\n  bot: How much?\n  customer: 14\n  bot: Refund 14 for AB-1234?\n  customer: yes\n  bot: Sorry, something went wrong on my side. I''m passing you to a person on our team.\nInterrupt int_520bcd80776e5e52 takes: resume, continue","kind":"notice","interrupt":{"id":"int_520bcd80776e5e52","conversation_id":"raised","kind":"handoff","message":"error in flow ''refund'' at ''receipt'': TimeoutError","created_at":"2025-03-03T10:00:00Z","verdicts":["resume","continue"],"flow":"refund","values":{"order_id":"AB-1234","amount":"14","token":"**********"},"recent":[{"role":"customer","text":"I want a refund"},{"role":"bot","text":"PIN?"},{"role":"customer","text":"**********"},{"role":"bot","text":"Which order?"},{"role":"customer","text":"AB-1234"},{"role":"bot","text":"How much?"},{"role":"customer","text":"14"},{"role":"bot","text":"Refund 14 for AB-1234?"},{"role":"customer","text":"yes"},{"role":"bot","text":"Sorry, something went wrong on my side. I''m passing you to a person on our team."}],"cause":"error"},"interrupt_id":"int_520bcd80776e5e52","seq":21,"at":"2025-03-03T10:00:00Z"}}', NULL);
INSERT INTO flowkit.outbox VALUES (2, 7, '', 0, 0, '{"v":1,"data":{"id":"dlv_2c698e19f77647b0db52cd2a","conversation_id":"given up","audience":"staff","text":"Conversation given up needs a verdict: The outcome of pay is unknown: it was ended by CancelledError. It may or may not have happened. Look for it in the system that it calls (idempotency key call_d4a779794ee33e8429e28dbb).\nCall: pay {\"order_id\": \"AB-1234\", \"amount\": \"13\", \"token\": \"**********\"}\nFlow: refund\n  order_id = \"AB-1234\"\n  amount = \"13\"\n  token = \"**********\"\nInterrupt int_15b97231305127e3 takes: retry, substitute, skip, fail","kind":"notice","interrupt":{"id":"int_15b97231305127e3","conversation_id":"given up","kind":"failure","message":"The outcome of pay is unknown: it was ended by CancelledError. It may or may not have happened. Look for it in the system that it calls (idempotency key call_d4a779794ee33e8429e28dbb).","created_at":"2025-03-03T10:00:00Z","verdicts":["retry","substitute","skip","fail"],"response_schema":{"type":"string"},"flow":"refund","values":{"order_id":"AB-1234","amount":"13","token":"**********"},"tool":"pay","tool_call_id":"call_d4a779794ee33e8429e28dbb","arguments":{"order_id":"AB-1234","amount":"13","token":"**********"},"unknown_outcome":true},"interrupt_id":"int_15b97231305127e3","seq":18,"at":"2025-03-03T10:00:00Z"}}', NULL);
INSERT INTO flowkit.outbox VALUES (3, 7, '', 0, 0, '{"v":1,"data":{"id":"dlv_edb75d85260dc0c1dd4bf4d3","conversation_id":"given up","audience":"staff","text":"","kind":"update","interrupt_id":"int_15b97231305127e3"}}', NULL);
INSERT INTO flowkit.outbox VALUES (4, 7, '', 0, 0, '{"v":1,"data":{"id":"dlv_bd16dce8457de7d92520d3a5","conversation_id":"given up","audience":"customer","text":"I''m passing you to a person on our team.","seq":22,"at":"2025-03-03T10:00:00Z"}}', NULL);
INSERT INTO flowkit.outbox VALUES (5, 7, '', 0, 0, '{"v":1,"data":{"id":"dlv_85db77a4eaa219c4f6fec57f","conversation_id":"given up","audience":"staff","text":"Conversation given up needs a person: pay failed, and staff gave up\nFlow: refund\n  order_id = \"AB-1234\"\n  amount = \"13\"\n  token = \"**********\"\nRecent messages:\n  bot: PIN?\n  customer: **********\n  bot: Which order?\n  customer: AB-1234\n  bot: How much?\n  customer: 13\n  bot: Refund 13 for AB-1234?\n  customer: yes\n  bot: I couldn''t confirm whether that went through, so I''ve asked a colleague to check. There''s no need to try again.\n  bot: I''m passing you to a person on our team.\nInterrupt int_3dc8f848046510d4 takes: resume, continue","kind":"notice","interrupt":{"id":"int_3dc8f848046510d4","conversation_id":"given up","kind":"handoff","message":"pay failed, and staff gave up","created_at":"2025-03-03T10:00:00Z","verdicts":["resume","continue"],"flow":"refund","values":{"order_id":"AB-1234","amount":"13","token":"**********"},"recent":[{"role":"bot","text":"PIN?"},{"role":"customer","text":"**********"},{"role":"bot","text":"Which order?"},{"role":"customer","text":"AB-1234"},{"role":"bot","text":"How much?"},{"role":"customer","text":"13"},{"role":"bot","text":"Refund 13 for AB-1234?"},{"role":"customer","text":"yes"},{"role":"bot","text":"I couldn''t confirm whether that went through, so I''ve asked a colleague to check. There''s no need to try again."},{"role":"bot","text":"I''m passing you to a person on our team."}],"cause":"other"},"interrupt_id":"int_3dc8f848046510d4","seq":24,"at":"2025-03-03T10:00:00Z"}}', NULL);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'answered', 'refund', 'check', 10, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'handed_off', '', '', 10, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'handoff', '', 'error', 10, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'asked', 'verify', 'pin', 10, 2);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'conversations', '', '', 10, 2);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'answered', 'verify', 'pin', 10, 2);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'asked', 'refund', 'order_id', 10, 2);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'answered', 'refund', 'order_id', 10, 2);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'asked', 'refund', 'amount', 10, 2);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'answered', 'refund', 'amount', 10, 2);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'asked', 'refund', 'check', 10, 2);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'answered', 'refund', 'check', 9, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'asked', 'verify', 'pin', 9, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'conversations', '', '', 9, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'answered', 'verify', 'pin', 9, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'asked', 'refund', 'order_id', 9, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'answered', 'refund', 'order_id', 9, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'asked', 'refund', 'amount', 9, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'handed_off', '', '', 9, 1);
INSERT INTO flowkit.tallies VALUES ('2025-03-03', 'handoff', '', 'other', 9, 1);
SELECT pg_catalog.setval('flowkit.arrivals_position_seq', 1, false);
SELECT pg_catalog.setval('flowkit.conversations_key_seq', 18, true);
SELECT pg_catalog.setval('flowkit.interrupts_position_seq', 4, true);
SELECT pg_catalog.setval('flowkit.outbox_position_seq', 5, true);
ALTER TABLE ONLY flowkit.arrivals
    ADD CONSTRAINT arrivals_conversation_id_id_key UNIQUE (conversation_id, id);
ALTER TABLE ONLY flowkit.arrivals
    ADD CONSTRAINT arrivals_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY flowkit.channel_data
    ADD CONSTRAINT channel_data_pkey PRIMARY KEY (name);
ALTER TABLE ONLY flowkit.conversations
    ADD CONSTRAINT conversations_id_key UNIQUE (id);
ALTER TABLE ONLY flowkit.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (key);
ALTER TABLE ONLY flowkit.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (conversation, seq);
ALTER TABLE ONLY flowkit.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (shard);
ALTER TABLE ONLY flowkit.interrupts
    ADD CONSTRAINT interrupts_id_key UNIQUE (id);
ALTER TABLE ONLY flowkit.interrupts
    ADD CONSTRAINT interrupts_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY flowkit.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (conversation_id);
ALTER TABLE ONLY flowkit.memories
    ADD CONSTRAINT memories_pkey PRIMARY KEY (user_id, name);
ALTER TABLE ONLY flowkit.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY flowkit.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (conversation, message_id);
ALTER TABLE ONLY flowkit.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (day, name, flow, detail, shard);
CREATE INDEX channel_data_of ON flowkit.channel_data USING btree (conversation_id);
CREATE INDEX conversations_due ON flowkit.conversations USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX conversations_of ON flowkit.conversations USING btree (user_id, id) WHERE (user_id IS NOT NULL);
CREATE INDEX conversations_waiting ON flowkit.conversations USING btree (status, id) WHERE (status <> 'active'::text);
CREATE INDEX events_handoffs ON flowkit.events USING btree (conversation, seq) WHERE (type = 'handoff'::text);
CREATE INDEX interrupts_inbox ON flowkit.interrupts USING btree ("position", kind) WHERE ((status = 'open'::text) AND (audience = 'staff'::text));
CREATE INDEX interrupts_of ON flowkit.interrupts USING btree (conversation, status);
CREATE INDEX memories_of ON flowkit.memories USING btree (conversation);
CREATE INDEX outbox_due ON flowkit.outbox USING btree (channel, due_at);
CREATE INDEX outbox_of ON flowkit.outbox USING btree (conversation, channel, "position");
