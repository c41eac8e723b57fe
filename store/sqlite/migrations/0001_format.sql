-- +goose Up

-- created and updated are Unix nanoseconds throughout.

-- An append rewrites its thread's row in place. No index covers a column that
-- changes, as each would add pages to every commit.
CREATE TABLE threads (
    number      INTEGER PRIMARY KEY CHECK (number < 1 << 35),
    owner       TEXT NOT NULL,
    id          TEXT NOT NULL,
    incarnation INTEGER NOT NULL,
    length      INTEGER NOT NULL CHECK (length < 1 << 28),
    status      TEXT NOT NULL,
    created     INTEGER NOT NULL,
    updated     INTEGER NOT NULL,
    metadata    TEXT NOT NULL,
    UNIQUE (owner, id)
) STRICT;

-- position is threads.number << 28 | the row's place in its log, from 0. So a
-- thread's rows lie together, in order, and need no index. If packed is 1, data
-- is a pack of several rows, and position is that of the last.
CREATE TABLE log (
    position INTEGER PRIMARY KEY,
    data     BLOB NOT NULL,
    packed   INTEGER NOT NULL DEFAULT 0
) STRICT;

-- The latest rows of some threads, as one pack for each commit. They are not yet
-- in log, and a busy thread's length may not count them.
CREATE TABLE tail (
    number INTEGER PRIMARY KEY,
    stamp  INTEGER NOT NULL,
    pack   BLOB NOT NULL
) STRICT;

CREATE TABLE usage (
    owner         TEXT NOT NULL,
    day           TEXT NOT NULL,
    agent         TEXT NOT NULL,
    model         TEXT NOT NULL,
    calls         INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost          REAL NOT NULL,
    unpriced      INTEGER NOT NULL,
    PRIMARY KEY (owner, day, agent, model)
) STRICT, WITHOUT ROWID;

-- namespace has a dot after each label. expires is in Unix milliseconds.
-- vector is little-endian float32s.
CREATE TABLE items (
    owner     TEXT NOT NULL,
    namespace TEXT NOT NULL,
    key       TEXT NOT NULL,
    created   INTEGER NOT NULL,
    updated   INTEGER NOT NULL,
    expires   INTEGER,
    value     TEXT NOT NULL,
    vector    BLOB,
    UNIQUE (owner, namespace, key)
) STRICT;

CREATE INDEX items_by_update ON items (owner, updated, namespace);
CREATE INDEX items_by_expiry ON items (expires) WHERE expires IS NOT NULL;

-- The server's tables. Times are Unix milliseconds, and a doc is JSON.

CREATE INDEX threads_by_creation ON threads (owner, created);

-- A thread's runs start in order of due, then number, but one that has begun
-- stays first. due is 0 unless the run is delayed. stop is how a running run was
-- asked to end. hook_due is when its webhook is next tried.
CREATE TABLE runs (
    number   INTEGER PRIMARY KEY,
    owner    TEXT NOT NULL,
    thread   TEXT NOT NULL,
    id       TEXT NOT NULL,
    status   TEXT NOT NULL,
    due      INTEGER NOT NULL,
    attempt  INTEGER NOT NULL,
    stop     TEXT NOT NULL,
    created  INTEGER NOT NULL,
    updated  INTEGER NOT NULL,
    hook_due INTEGER,
    outcome  TEXT NOT NULL,
    doc      TEXT NOT NULL,
    UNIQUE (owner, thread, id)
) STRICT;

CREATE INDEX runs_active ON runs (owner, thread, attempt DESC, due, number) WHERE status IN ('pending', 'running');
CREATE INDEX runs_by_hook ON runs (hook_due) WHERE hook_due IS NOT NULL;

-- A row holds consecutive events of one run; seq is that of its last.
CREATE TABLE events (
    owner   TEXT NOT NULL,
    thread  TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    run     TEXT NOT NULL,
    created INTEGER NOT NULL,
    doc     TEXT NOT NULL,
    UNIQUE (owner, thread, seq)
) STRICT;

CREATE INDEX events_by_run ON events (owner, thread, run, seq);

-- Threads that are deleted once they have been unused for ttl. A hidden one
-- belongs to a stateless run, and is in no listing.
CREATE TABLE expiries (
    owner  TEXT NOT NULL,
    thread TEXT NOT NULL,
    ttl    INTEGER NOT NULL,
    hidden INTEGER NOT NULL,
    PRIMARY KEY (owner, thread)
) STRICT, WITHOUT ROWID;

-- Interrupts that need a role. decided_by is empty while one is open.
CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    thread     TEXT NOT NULL,
    role       TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    created    INTEGER NOT NULL,
    doc        TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX approvals_by_thread ON approvals (owner, thread);
CREATE INDEX approvals_by_role ON approvals (role, decided_by, created);

CREATE TABLE assistants (
    owner TEXT NOT NULL,
    id    TEXT NOT NULL,
    doc   TEXT NOT NULL,
    PRIMARY KEY (owner, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE assistant_versions (
    owner   TEXT NOT NULL,
    id      TEXT NOT NULL,
    version INTEGER NOT NULL,
    doc     TEXT NOT NULL,
    PRIMARY KEY (owner, id, version)
) STRICT, WITHOUT ROWID;

-- thread is empty for a cron that makes a thread for each run. due is NULL for
-- one that is disabled or over.
CREATE TABLE crons (
    owner  TEXT NOT NULL,
    id     TEXT NOT NULL,
    thread TEXT NOT NULL,
    due    INTEGER,
    doc    TEXT NOT NULL,
    PRIMARY KEY (owner, id)
) STRICT, WITHOUT ROWID;

CREATE INDEX crons_by_due ON crons (due) WHERE due IS NOT NULL;

-- +goose StatementBegin
CREATE TRIGGER thread_deleted AFTER DELETE ON threads BEGIN
    DELETE FROM runs WHERE owner = old.owner AND thread = old.id;
    DELETE FROM events WHERE owner = old.owner AND thread = old.id;
    DELETE FROM expiries WHERE owner = old.owner AND thread = old.id;
    DELETE FROM approvals WHERE owner = old.owner AND thread = old.id;
    DELETE FROM crons WHERE owner = old.owner AND thread = old.id;
END;
-- +goose StatementEnd
