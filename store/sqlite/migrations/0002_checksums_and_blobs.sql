-- +goose Up

-- Open then empties old_log and tail into the new tables: see format1.go.
ALTER TABLE log RENAME TO old_log;

-- position is threads.number << 28 | the row's place in its log, from 0. So a
-- thread's rows lie together, in order, and need no index. checksum is the CRC-32C
-- of the position and the row. A large row has empty data, and names its blob.
CREATE TABLE log (
    position INTEGER PRIMARY KEY,
    checksum INTEGER NOT NULL,
    blob     BLOB,
    data     BLOB NOT NULL
) STRICT;

CREATE INDEX log_by_blob ON log (blob) WHERE blob IS NOT NULL;

-- hash is the SHA-256 of the owner, a zero byte and data.
CREATE TABLE blobs (
    hash  BLOB PRIMARY KEY,
    owner TEXT NOT NULL,
    data  BLOB NOT NULL
) STRICT;

CREATE INDEX blobs_by_owner ON blobs (owner);

-- The most that each model call in flight can cost, when it began, and when it was last
-- known to be in flight.
CREATE TABLE holds (
    owner         TEXT NOT NULL,
    id            TEXT NOT NULL,
    thread        TEXT NOT NULL,
    run           TEXT NOT NULL,
    attempt       INTEGER NOT NULL,
    agent         TEXT NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost          REAL NOT NULL,
    began         INTEGER NOT NULL,
    seen          INTEGER NOT NULL,
    PRIMARY KEY (owner, id)
) STRICT, WITHOUT ROWID;

-- A label finds a run for a client that does not name its thread.
ALTER TABLE runs ADD COLUMN label TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_by_label ON runs (owner, label, number) WHERE label <> '';

-- Chat asks for the runs of a page that did not end well.
CREATE INDEX runs_set_back ON runs (owner, thread, updated)
	WHERE status IN ('error', 'interrupted') OR outcome LIKE '%"unfinished":%';

-- The turns that the CLI is running by itself, for which a server's runs wait.
CREATE TABLE local_turns (
    owner  TEXT NOT NULL,
    thread TEXT NOT NULL,
    id     TEXT NOT NULL,
    lapses INTEGER NOT NULL,
    PRIMARY KEY (owner, thread)
) STRICT, WITHOUT ROWID;

-- Signals to threads, which may not exist yet. key is the sender's idempotency key.
CREATE TABLE signals (
    owner  TEXT NOT NULL,
    thread TEXT NOT NULL,
    number INTEGER NOT NULL,
    name   TEXT NOT NULL,
    key    TEXT NOT NULL,
    sent   INTEGER NOT NULL,
    value  TEXT NOT NULL,
    PRIMARY KEY (owner, thread, number)
) STRICT;

-- When a server is next to look at a thread's waits; the log has the waits themselves.
-- revision counts how often the alarm was set since then.
CREATE TABLE alarms (
    owner    TEXT NOT NULL,
    thread   TEXT NOT NULL,
    due      INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (owner, thread)
) STRICT, WITHOUT ROWID;

CREATE INDEX alarms_by_due ON alarms (due);

-- A request of format 1 may have a deadline.
INSERT INTO alarms SELECT owner, id, 0, 0 FROM threads WHERE status = 'interrupted';

-- +goose StatementBegin
CREATE TRIGGER waits_deleted AFTER DELETE ON threads BEGIN
    DELETE FROM signals WHERE owner = old.owner AND thread = old.id;
    DELETE FROM alarms WHERE owner = old.owner AND thread = old.id;
END;
-- +goose StatementEnd

-- What the servers make for themselves and share, such as the key that signs webhooks.
CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The bytes of files. hash is their SHA-256 in hex, and is empty while they are
-- uploaded or deleted, chunk by chunk.
CREATE TABLE contents (
    id    TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    hash  TEXT NOT NULL,
    size  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX contents_by_hash ON contents (owner, hash);

-- Each but a content's last has 1 MiB. checksum is the CRC-32C of place and data.
CREATE TABLE chunks (
    content  TEXT NOT NULL,
    place    INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    data     BLOB NOT NULL,
    UNIQUE (content, place)
) STRICT;

-- The threads that keep a content. held_until is in Unix milliseconds, and is 0 once
-- the thread's log names the content.
CREATE TABLE content_refs (
    content    TEXT NOT NULL,
    owner      TEXT NOT NULL,
    thread     TEXT NOT NULL,
    held_until INTEGER NOT NULL,
    PRIMARY KEY (content, thread)
) STRICT, WITHOUT ROWID;

CREATE INDEX content_refs_by_thread ON content_refs (owner, thread);
CREATE INDEX content_refs_by_hold ON content_refs (held_until) WHERE held_until > 0;

-- +goose StatementBegin
CREATE TRIGGER contents_released AFTER DELETE ON threads BEGIN
    DELETE FROM content_refs WHERE owner = old.owner AND thread = old.id;
END;
-- +goose StatementEnd

-- What the runs of a UTC day came to, and how their answers were rated. A run counts
-- under the model that it called last. The times leave out stopped runs: took_N counts
-- those that ended within 250 ms * 2^N, and in no lower column.
CREATE TABLE run_totals (
    day     TEXT NOT NULL,
    agent   TEXT NOT NULL,
    model   TEXT NOT NULL,
    owner   TEXT NOT NULL,
    runs    INTEGER NOT NULL DEFAULT 0,
    failed  INTEGER NOT NULL DEFAULT 0,
    limited INTEGER NOT NULL DEFAULT 0,
    stopped INTEGER NOT NULL DEFAULT 0,
    millis  INTEGER NOT NULL DEFAULT 0,
    longest INTEGER NOT NULL DEFAULT 0,
    took_0  INTEGER NOT NULL DEFAULT 0,
    took_1  INTEGER NOT NULL DEFAULT 0,
    took_2  INTEGER NOT NULL DEFAULT 0,
    took_3  INTEGER NOT NULL DEFAULT 0,
    took_4  INTEGER NOT NULL DEFAULT 0,
    took_5  INTEGER NOT NULL DEFAULT 0,
    took_6  INTEGER NOT NULL DEFAULT 0,
    took_7  INTEGER NOT NULL DEFAULT 0,
    took_8  INTEGER NOT NULL DEFAULT 0,
    took_9  INTEGER NOT NULL DEFAULT 0,
    ratings INTEGER NOT NULL DEFAULT 0,
    score   REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (day, agent, model, owner)
) STRICT, WITHOUT ROWID;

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
    SELECT owner, status, date(updated / 1000, 'unixepoch') AS day,
        coalesce(CASE WHEN json_valid(doc) THEN doc ->> 'graph_id' END, '') AS agent,
        CASE WHEN status <> 'interrupted' THEN max(updated - max(created, due), 0) END AS took
    FROM runs WHERE status NOT IN ('pending', 'running')
) ended GROUP BY day, agent, owner;

-- The runs that failed or met a limit. A row has no words of its thread, and outlasts it.
CREATE TABLE failures (
    ended INTEGER NOT NULL,
    run   TEXT NOT NULL,
    owner TEXT NOT NULL,
    agent TEXT NOT NULL,
    model TEXT NOT NULL,
    node  TEXT NOT NULL,
    kind  TEXT NOT NULL,
    cause TEXT NOT NULL,
    PRIMARY KEY (ended, run)
) STRICT, WITHOUT ROWID;

CREATE INDEX failures_by_owner ON failures (owner, ended);

-- The threads that a run has left waiting for a person or a signal. A row counts only
-- while its thread is interrupted.
CREATE TABLE pauses (
    owner  TEXT NOT NULL,
    thread TEXT NOT NULL,
    wait   TEXT NOT NULL,
    since  INTEGER NOT NULL,
    run    TEXT NOT NULL,
    agent  TEXT NOT NULL,
    node   TEXT NOT NULL,
    cause  TEXT NOT NULL,
    PRIMARY KEY (owner, thread)
) STRICT, WITHOUT ROWID;

CREATE INDEX pauses_by_age ON pauses (since);

-- An owner's rating of one answer, whose turn ends at checkpoint. day, agent and model
-- say where run_totals counts it. If shared is 1, operators may read up to the answer.
CREATE TABLE feedback (
    owner      TEXT NOT NULL,
    thread     TEXT NOT NULL,
    message    TEXT NOT NULL,
    id         TEXT NOT NULL UNIQUE,
    checkpoint TEXT NOT NULL,
    day        TEXT NOT NULL,
    agent      TEXT NOT NULL,
    model      TEXT NOT NULL,
    score      REAL NOT NULL,
    comment    TEXT NOT NULL,
    shared     INTEGER NOT NULL,
    updated    INTEGER NOT NULL,
    PRIMARY KEY (owner, thread, message)
) STRICT;

CREATE INDEX feedback_shared ON feedback (updated) WHERE shared = 1;

-- +goose StatementBegin
CREATE TRIGGER overview_deleted AFTER DELETE ON threads BEGIN
    DELETE FROM pauses WHERE owner = old.owner AND thread = old.id;
    DELETE FROM feedback WHERE owner = old.owner AND thread = old.id;
END;
-- +goose StatementEnd

-- The limits that an operator has set for one owner, in place of the server's.
CREATE TABLE limits (
    owner TEXT PRIMARY KEY,
    doc   TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- One row, which counts what operators have ordered: limits, and runs to stop. Each
-- server looks again when it changes.
CREATE TABLE orders (
    id     INTEGER PRIMARY KEY,
    number INTEGER NOT NULL
) STRICT;

-- The index of threads that searches keep. threads.facets has a bit for each facet whose
-- terms are good: 1 for the metadata, and 2 and 4 for what is read from the log.
CREATE TABLE terms (
    scope  INTEGER NOT NULL,
    text   TEXT NOT NULL,
    thread INTEGER NOT NULL,
    facet  INTEGER NOT NULL,
    PRIMARY KEY (scope, text, thread)
) STRICT, WITHOUT ROWID;

CREATE INDEX terms_by_thread ON terms (thread);

ALTER TABLE threads ADD COLUMN facets INTEGER NOT NULL DEFAULT 0;
CREATE INDEX threads_to_index ON threads (owner, facets) WHERE facets < 7;

-- +goose StatementBegin
CREATE TRIGGER terms_outdated AFTER UPDATE OF incarnation, length, metadata ON threads
WHEN old.facets > 1 OR old.facets = 1 AND new.metadata <> old.metadata BEGIN
    UPDATE threads SET facets = facets & (new.metadata = old.metadata) WHERE number = old.number;
    DELETE FROM terms WHERE thread = old.number AND (facet > 1 OR new.metadata <> old.metadata);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER terms_deleted AFTER DELETE ON threads BEGIN
    DELETE FROM terms WHERE thread = old.number;
END;
-- +goose StatementEnd
