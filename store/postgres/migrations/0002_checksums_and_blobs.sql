-- Open then empties old_log into the new tables: see format1.go.
ALTER TABLE log RENAME TO old_log;
ALTER INDEX log_pkey RENAME TO old_log_pkey;

-- position is threads.number << 28 | the row's place in its log, from 0. checksum
-- is the CRC-32C of the position and the row. A large row has empty data, and
-- names its blob.
CREATE TABLE log (
    position bigint PRIMARY KEY,
    checksum bigint NOT NULL,
    blob     bytea,
    data     bytea NOT NULL
);

CREATE INDEX log_by_blob ON log (blob) WHERE blob IS NOT NULL;

-- hash is the SHA-256 of the owner, a zero byte and data.
CREATE TABLE blobs (
    hash  bytea PRIMARY KEY,
    owner text COLLATE "C" NOT NULL,
    data  bytea NOT NULL
);

CREATE INDEX blobs_by_owner ON blobs (owner);

-- An append locks each blob that it names. So the lock here waits for those under
-- way, and the statement after it sees their rows. It is deferred, so that a blob
-- stays if the log that replaces this one names it too.
CREATE FUNCTION blob_released() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    PERFORM FROM blobs WHERE hash = old.blob FOR UPDATE;
    DELETE FROM blobs WHERE hash = old.blob AND NOT EXISTS (SELECT FROM log WHERE blob = old.blob);
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER blob_released AFTER DELETE ON log INITIALLY DEFERRED
FOR EACH ROW WHEN (old.blob IS NOT NULL) EXECUTE FUNCTION blob_released();

-- Fails unless the thread is at the version expected, so that the rest of an append
-- need not wait for the answer.
CREATE FUNCTION advance_thread(thread bigint, old_incarnation bigint, old_length bigint,
    new_incarnation bigint, new_length bigint, new_status text, stamp bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE threads SET incarnation = new_incarnation, length = new_length,
        status = coalesce(nullif(new_status, ''), status), updated = greatest(updated, stamp)
    WHERE number = thread AND incarnation = old_incarnation AND length = old_length;
    IF NOT FOUND THEN
        RAISE 'the thread % is at another version', thread USING ERRCODE = 'WL002';
    END IF;
END $$;

-- A claim's job is negative if it is not River's, but a place that was reserved.
ALTER TABLE claims ADD claimed timestamptz NOT NULL DEFAULT now();

-- The jobs whose leases have been renewed, or have lapsed: see lease.go.
CREATE TABLE leases (
    job     bigint PRIMARY KEY,
    renewed timestamptz NOT NULL DEFAULT now(),
    lapsed  boolean NOT NULL DEFAULT false
);

-- Fails if the job's lease has lapsed, and otherwise keeps it to the end of the
-- transaction.
DROP FUNCTION check_lease(bigint);
CREATE FUNCTION check_lease(job bigint, locks bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(locks # job);
    IF EXISTS (SELECT FROM leases l WHERE l.job = check_lease.job AND lapsed) THEN
        RAISE 'the job % has lost its lease', job USING ERRCODE = 'WL001';
    END IF;
END $$;

-- The rest shuts out a server of format 1 that is still running. It would not see
-- the leases, and would delete the jobs that others are working, as River never does.
CREATE FUNCTION keep_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';

CREATE TRIGGER keep_running_job BEFORE DELETE ON river_job
FOR EACH ROW WHEN (old.state::text = 'running') EXECUTE FUNCTION keep_row();

-- Every transaction that writes ends with a receipt, so an older server commits none.
ALTER TABLE receipts ADD format integer NOT NULL DEFAULT 1,
    ADD CONSTRAINT this_server_is_too_old_for_the_database CHECK (format >= 2) NOT VALID;

-- The most that each model call in flight can cost, when it began, and when it was last
-- known to be in flight.
CREATE TABLE holds (
    owner         text COLLATE "C" NOT NULL,
    id            text COLLATE "C" NOT NULL,
    thread        text COLLATE "C" NOT NULL,
    run           text COLLATE "C" NOT NULL,
    attempt       bigint NOT NULL,
    agent         text COLLATE "C" NOT NULL,
    input_tokens  bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost          double precision NOT NULL,
    began         bigint NOT NULL,
    seen          bigint NOT NULL,
    PRIMARY KEY (owner, id)
);

-- A label finds a run for a client that does not name its thread.
ALTER TABLE runs ADD COLUMN label text COLLATE "C" NOT NULL DEFAULT '';
CREATE INDEX runs_by_label ON runs (owner, label, number) WHERE label <> '';

-- Chat asks for the runs of a page that did not end well.
CREATE INDEX runs_set_back ON runs (owner, thread, updated)
	WHERE status IN ('error', 'interrupted') OR outcome LIKE '%"unfinished":%';

-- The turns that the CLI is running by itself, for which a server's runs wait.
CREATE TABLE local_turns (
    owner  text COLLATE "C" NOT NULL,
    thread text COLLATE "C" NOT NULL,
    id     text COLLATE "C" NOT NULL,
    lapses bigint NOT NULL,
    PRIMARY KEY (owner, thread)
);

-- Signals to threads, which may not exist yet. key is the sender's idempotency key.
CREATE TABLE signals (
    owner  text COLLATE "C" NOT NULL,
    thread text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    name   text COLLATE "C" NOT NULL,
    key    text COLLATE "C" NOT NULL,
    sent   bigint NOT NULL,
    value  text COLLATE "C" NOT NULL,
    PRIMARY KEY (owner, thread, number)
);

-- When a server is next to look at a thread's waits; the log has the waits themselves.
-- revision counts how often the alarm was set since then.
CREATE TABLE alarms (
    owner    text COLLATE "C" NOT NULL,
    thread   text COLLATE "C" NOT NULL,
    due      bigint NOT NULL,
    revision bigint NOT NULL,
    PRIMARY KEY (owner, thread)
);

CREATE INDEX alarms_by_due ON alarms (due);

-- A request of format 1 may have a deadline.
INSERT INTO alarms SELECT owner, id, 0, 0 FROM threads WHERE status = 'interrupted';

CREATE FUNCTION waits_deleted() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM signals WHERE owner = old.owner AND thread = old.id;
    DELETE FROM alarms WHERE owner = old.owner AND thread = old.id;
    RETURN NULL;
END $$;

CREATE TRIGGER waits_deleted AFTER DELETE ON threads FOR EACH ROW EXECUTE FUNCTION waits_deleted();

-- The graphs that each server has, and when it last said so. works is 0 on a server
-- that executes no runs.
CREATE TABLE offers (
    server text COLLATE "C" NOT NULL,
    graph  text COLLATE "C" NOT NULL,
    works  bigint NOT NULL,
    seen   bigint NOT NULL,
    PRIMARY KEY (server, graph)
);

-- What the servers make for themselves and share, such as the key that signs webhooks.
CREATE TABLE secrets (
    name  text COLLATE "C" PRIMARY KEY,
    value text COLLATE "C" NOT NULL
);

-- The bytes of files. hash is their SHA-256 in hex, and is empty while they are
-- uploaded or deleted, chunk by chunk.
CREATE TABLE contents (
    id    text COLLATE "C" PRIMARY KEY,
    owner text COLLATE "C" NOT NULL,
    hash  text COLLATE "C" NOT NULL,
    size  bigint NOT NULL
);

CREATE INDEX contents_by_hash ON contents (owner, hash);

-- Each but a content's last has 1 MiB. checksum is the CRC-32C of place and data.
CREATE TABLE chunks (
    content  text COLLATE "C" NOT NULL,
    place    bigint NOT NULL,
    checksum bigint NOT NULL,
    data     bytea NOT NULL,
    PRIMARY KEY (content, place)
);

-- The threads that keep a content. held_until is in Unix milliseconds, and is 0 once
-- the thread's log names the content.
CREATE TABLE content_refs (
    content    text COLLATE "C" NOT NULL,
    owner      text COLLATE "C" NOT NULL,
    thread     text COLLATE "C" NOT NULL,
    held_until bigint NOT NULL,
    PRIMARY KEY (content, thread)
);

CREATE INDEX content_refs_by_thread ON content_refs (owner, thread);
CREATE INDEX content_refs_by_hold ON content_refs (held_until) WHERE held_until > 0;

CREATE FUNCTION contents_released() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM content_refs WHERE owner = old.owner AND thread = old.id;
    RETURN NULL;
END $$;

CREATE TRIGGER contents_released AFTER DELETE ON threads FOR EACH ROW EXECUTE FUNCTION contents_released();

-- What the runs of a UTC day came to, and how their answers were rated. A run counts
-- under the model that it called last. The times leave out stopped runs: took_N counts
-- those that ended within 250 ms * 2^N, and in no lower column.
CREATE TABLE run_totals (
    day     text COLLATE "C" NOT NULL,
    agent   text COLLATE "C" NOT NULL,
    model   text COLLATE "C" NOT NULL,
    owner   text COLLATE "C" NOT NULL,
    runs    bigint NOT NULL DEFAULT 0,
    failed  bigint NOT NULL DEFAULT 0,
    limited bigint NOT NULL DEFAULT 0,
    stopped bigint NOT NULL DEFAULT 0,
    millis  bigint NOT NULL DEFAULT 0,
    longest bigint NOT NULL DEFAULT 0,
    took_0  bigint NOT NULL DEFAULT 0,
    took_1  bigint NOT NULL DEFAULT 0,
    took_2  bigint NOT NULL DEFAULT 0,
    took_3  bigint NOT NULL DEFAULT 0,
    took_4  bigint NOT NULL DEFAULT 0,
    took_5  bigint NOT NULL DEFAULT 0,
    took_6  bigint NOT NULL DEFAULT 0,
    took_7  bigint NOT NULL DEFAULT 0,
    took_8  bigint NOT NULL DEFAULT 0,
    took_9  bigint NOT NULL DEFAULT 0,
    ratings bigint NOT NULL DEFAULT 0,
    score   double precision NOT NULL DEFAULT 0,
    PRIMARY KEY (day, agent, model, owner)
);

-- The runs that ended in format 1. Their rows name no model, and no limit that they met.
INSERT INTO run_totals (day, agent, model, owner, runs, failed, stopped, millis, longest,
    took_0, took_1, took_2, took_3, took_4, took_5, took_6, took_7, took_8, took_9)
SELECT day, agent, '', owner, count(*), count(*) FILTER (WHERE status = 'error'),
    count(*) FILTER (WHERE status = 'interrupted'), coalesce(sum(took), 0), coalesce(max(took), 0),
    count(*) FILTER (WHERE took <= 250), count(*) FILTER (WHERE took > 250 AND took <= 500),
    count(*) FILTER (WHERE took > 500 AND took <= 1000), count(*) FILTER (WHERE took > 1000 AND took <= 2000),
    count(*) FILTER (WHERE took > 2000 AND took <= 4000), count(*) FILTER (WHERE took > 4000 AND took <= 8000),
    count(*) FILTER (WHERE took > 8000 AND took <= 16000), count(*) FILTER (WHERE took > 16000 AND took <= 32000),
    count(*) FILTER (WHERE took > 32000 AND took <= 64000), count(*) FILTER (WHERE took > 64000 AND took <= 128000)
FROM (
    SELECT owner, status, to_char(to_timestamp(updated / 1000) AT TIME ZONE 'UTC', 'YYYY-MM-DD') AS day,
        -- A cast to json would fail on a NUL in the run's input.
        coalesce(substring(doc FROM '"graph_id":"([^"]*)"'), '') AS agent,
        CASE WHEN status <> 'interrupted' THEN greatest(updated - greatest(created, due), 0) END AS took
    FROM runs WHERE status NOT IN ('pending', 'running')
) ended GROUP BY day, agent, owner;

-- The runs that failed or met a limit. A row has no words of its thread, and outlasts it.
CREATE TABLE failures (
    ended bigint NOT NULL,
    run   text COLLATE "C" NOT NULL,
    owner text COLLATE "C" NOT NULL,
    agent text COLLATE "C" NOT NULL,
    model text COLLATE "C" NOT NULL,
    node  text COLLATE "C" NOT NULL,
    kind  text COLLATE "C" NOT NULL,
    cause text COLLATE "C" NOT NULL,
    PRIMARY KEY (ended, run)
);

CREATE INDEX failures_by_owner ON failures (owner, ended);

-- The threads that a run has left waiting for a person or a signal. A row counts only
-- while its thread is interrupted.
CREATE TABLE pauses (
    owner  text COLLATE "C" NOT NULL,
    thread text COLLATE "C" NOT NULL,
    wait   text COLLATE "C" NOT NULL,
    since  bigint NOT NULL,
    run    text COLLATE "C" NOT NULL,
    agent  text COLLATE "C" NOT NULL,
    node   text COLLATE "C" NOT NULL,
    cause  text COLLATE "C" NOT NULL,
    PRIMARY KEY (owner, thread)
);

CREATE INDEX pauses_by_age ON pauses (since);

-- An owner's rating of one answer, whose turn ends at checkpoint. day, agent and model
-- say where run_totals counts it. If shared is 1, operators may read up to the answer.
CREATE TABLE feedback (
    owner      text COLLATE "C" NOT NULL,
    thread     text COLLATE "C" NOT NULL,
    message    text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL UNIQUE,
    checkpoint text COLLATE "C" NOT NULL,
    day        text COLLATE "C" NOT NULL,
    agent      text COLLATE "C" NOT NULL,
    model      text COLLATE "C" NOT NULL,
    score      double precision NOT NULL,
    comment    text COLLATE "C" NOT NULL,
    shared     bigint NOT NULL,
    updated    bigint NOT NULL,
    PRIMARY KEY (owner, thread, message)
);

CREATE INDEX feedback_shared ON feedback (updated) WHERE shared = 1;

CREATE FUNCTION overview_deleted() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM pauses WHERE owner = old.owner AND thread = old.id;
    DELETE FROM feedback WHERE owner = old.owner AND thread = old.id;
    RETURN NULL;
END $$;

CREATE TRIGGER overview_deleted AFTER DELETE ON threads FOR EACH ROW EXECUTE FUNCTION overview_deleted();

-- The limits that an operator has set for one owner, in place of the server's.
CREATE TABLE limits (
    owner text COLLATE "C" PRIMARY KEY,
    doc   text COLLATE "C" NOT NULL
);

-- One row, which counts what operators have ordered: limits, and runs to stop. Each
-- server looks again when it changes.
CREATE TABLE orders (
    id     bigint PRIMARY KEY,
    number bigint NOT NULL
);

-- The index of threads that searches keep. threads.facets has a bit for each facet whose
-- terms are good: 1 for the metadata, and 2 and 4 for what is read from the log.
CREATE TABLE terms (
    scope  bigint NOT NULL,
    text   text COLLATE "C" NOT NULL,
    thread bigint NOT NULL,
    facet  bigint NOT NULL,
    PRIMARY KEY (scope, text, thread)
);

CREATE INDEX terms_by_thread ON terms (thread);

ALTER TABLE threads ADD facets bigint NOT NULL DEFAULT 0;
CREATE INDEX threads_to_index ON threads (owner, facets) WHERE facets < 7;

CREATE FUNCTION terms_outdated() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    new.facets = old.facets & (new.metadata = old.metadata)::integer;
    DELETE FROM terms WHERE thread = old.number AND facet & new.facets = 0;
    RETURN new;
END $$;

CREATE TRIGGER terms_outdated BEFORE UPDATE OF incarnation, length, metadata ON threads FOR EACH ROW
WHEN (old.facets > 1 OR old.facets = 1 AND new.metadata <> old.metadata) EXECUTE FUNCTION terms_outdated();

CREATE FUNCTION terms_deleted() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM terms WHERE thread = old.number;
    RETURN NULL;
END $$;

CREATE TRIGGER terms_deleted AFTER DELETE ON threads FOR EACH ROW EXECUTE FUNCTION terms_deleted();
