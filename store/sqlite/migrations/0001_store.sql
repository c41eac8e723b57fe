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
