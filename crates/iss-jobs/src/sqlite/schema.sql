-- Format version 1. Times are milliseconds since 1970; record.rs explains `due`.
CREATE TABLE jobs (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    queue         TEXT NOT NULL,
    state         TEXT NOT NULL,
    due           INTEGER NOT NULL,
    attempts      INTEGER NOT NULL DEFAULT 0,
    failures      INTEGER NOT NULL DEFAULT 0,
    interruptions INTEGER NOT NULL DEFAULT 0,
    cancelling    INTEGER NOT NULL DEFAULT 0,
    retries       INTEGER NOT NULL,
    backoff       INTEGER NOT NULL,
    submitted     INTEGER NOT NULL,
    started       INTEGER,
    exit_code     INTEGER,
    error         TEXT
) STRICT;

CREATE INDEX jobs_by_due ON jobs (queue, state, due);

-- Apart from the job, so that a change of state never rewrites a megabyte.
CREATE TABLE payloads (
    id   INTEGER PRIMARY KEY,
    json BLOB NOT NULL
) STRICT;

CREATE TABLE logs (
    job     INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    start   INTEGER NOT NULL,
    bytes   BLOB NOT NULL,
    PRIMARY KEY (job, attempt, start)
) STRICT;
